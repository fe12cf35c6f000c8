import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lasa_hf import PhraseDictionary
from lasa_hf.core import words_lasa
from lasa_hf.core.segmenters_lasa import span_ends, span_texts
from lasa_hf.core.words_lasa import NOT_A_WORD, compute_key, skip_blank, split_tokens
from tests.strategies import ASCII_PARTS, awkward_text, small_dictionary


def words(text):
    return span_texts(text, PhraseDictionary())


@pytest.mark.parametrize(
    "word",
    [
        "don't",
        "don’t",
        "1,000",
        "3.5",
        "U.S.",
        "state-of-the-art",
        "https://example.org/a_(b)?c=1&d=2",
        "www.example.org/x",
        "name+tag@example.org",
        "@name",
        "#tag",
        "👨\u200d👩\u200d👧",
        "👍🏽",
        "🇧🇷",
        "हिन्दी",
        "Sa\u0303o",
        "co\u00adoperate",
        "do n't",
        "it 's",
        "doesn 't",
        "well @-@ known",
    ],
)
def test_one_word_each(word):
    assert words(f"a {word} b") == ["a", word, "b"]
    assert words(f"({word}),") == ["(", word, ")", ","]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://example.org.", ["See", "https://example.org", "."]),
        ("one,two", ["one", ",", "two"]),
        ("he said 'so' twice", ["he", "said", "'", "so", "'", "twice"]),
        ("東京タワーへ", ["東", "京", "タ", "ワ", "ー", "へ"]),
        ("a\r\nb", ["a", "b"]),
        ("", []),
        (" \t\n\u200b", []),
    ],
)
def test_boundaries(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("new york", "NEW\u00a0 York"),
        ("new york", "ｎｅｗ ｙｏｒｋ"),
        ("new york", "ne\u200bw yo\u00adrk"),
        ("don't know", "Don’t know"),
        ("don't know", "do n't know"),
        ("do n't know", "don't know"),
        ("it's fine", "it 's fine"),
        ("doesn't work", "doesn 't work"),
        ("well-known man", "well @-@ known man"),
        ("são paulo", "Sa\u0303o Paulo"),
        ("große straße", "GROSSE STRASSE"),
        ("北京", "北京"),
    ],
)
def test_spellings_match_and_the_text_stays_as_written(phrase, text):
    assert span_texts(text, PhraseDictionary([phrase])) == [text]


@pytest.mark.parametrize("gap", [", ", "\n", " - ", " 🙂 ", "\u2028"])
def test_no_phrase_crosses_punctuation_or_a_line_end(gap):
    spans = span_texts(f"new{gap}york", PhraseDictionary(["new york"]))
    assert (spans[0], spans[-1]) == ("new", "york")


def test_the_longest_phrase_wins_from_the_left():
    dictionary = PhraseDictionary(["a b", "a b c d", "b c", "d e"])
    assert span_texts("a b c d e", dictionary) == ["a b c d", "e"]
    assert span_texts("a b c e", dictionary) == ["a b", "c", "e"]


@given(awkward_text | st.text())
@settings(max_examples=300)
def test_tokens_cover_all_visible_text(text):
    covered = "".join(split_tokens(text))
    assert text.startswith(covered)
    assert skip_blank(text, len(covered)) == len(text)


@given(awkward_text | st.text())
@settings(max_examples=300)
def test_a_key_reads_back_as_itself(text):
    for key in set(map(compute_key, split_tokens(text))) - {NOT_A_WORD}:
        assert [compute_key(token) for token in split_tokens(key)] == [key]


def test_the_ascii_pattern_equals_the_general_one():
    generator = random.Random(0)
    for _ in range(30_000):
        text = "".join(generator.choices(ASCII_PARTS, k=12))
        assert split_tokens(text) == words_lasa._TOKEN.findall(text), repr(text)


@given(st.lists(st.sampled_from("abc"), max_size=20), st.lists(st.text("abc", min_size=2, max_size=5), max_size=12))
def test_matching_equals_trying_every_length(letters, phrases):
    expected, rest = [], "".join(letters)
    while rest:
        length = max((len(phrase) for phrase in phrases if rest.startswith(phrase)), default=1)
        expected.append(" ".join(rest[:length]))
        rest = rest[length:]
    assert span_texts(" ".join(letters), PhraseDictionary([" ".join(phrase) for phrase in phrases])) == expected


@given(awkward_text, st.data())
@settings(max_examples=300)
def test_reading_a_part_gives_the_spans_of_the_whole(text, data):
    start = data.draw(st.integers(0, len(text)))
    stop = data.draw(st.integers(start, len(text)))
    whole, part = span_ends(text, small_dictionary), span_ends(text, small_dictionary, start, stop)
    for offset in range(start, stop + 1):
        expected, found = (next((end for end in ends if end > offset), ends[-1:]) for ends in (whole, part))
        assert found == expected

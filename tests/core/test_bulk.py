"""Large batches and long texts are read with NumPy, and have to give what reading word by word gives."""

import random
import tracemalloc

import numpy as np
import pytest

from lasa_hf import LaSATokenizer, PhraseDictionary, TermList
from lasa_hf.core import ngram_index_lasa as bulk_reading_lasa
from lasa_hf.core import term_search_lasa
from lasa_hf.core.ngram_index_lasa import BulkReader, NgramIndex, hash_words
from lasa_hf.core.segmenters_lasa import SEGMENTERS, end_to_end, span_ends
from lasa_hf.core.term_search_lasa import UNIT_READER

WORDS = ["a", "b", "A", "new", "York", "do", "it", "U.S.", "1", "2", "東", "京", "Sa\u0303o", "x-y", "É", "ß"]
ODDITIES = [
    *["n't", "N’T", "'s", "’re", "'", "@-@", "@,@", "@", ".", ",", "-", "½", "ﬁ", "🙂", "www.", "http://a.b", "[SEP]"],
    *["</s>", "\u0301", "\u200b", "\u200d", "\ufe0f", "\u2029", "\0", "\x1c", "long" * 10],
    *["¹", "-\n", "\xad\n", "&", "ʼ", "`", "ı", "İ", "가", "タ", "ـ", "+"],
]
GAPS = [" "] * 12 + ["", "", "  ", "\n", "\r", " \n ", "\n \n", "\r\n\t \r\n", "\t", ", ", "\u00a0"]
SPACING = 1 << 20


def texts_of(draw, count):
    def text():
        words = draw.choices(WORDS * 3 + ODDITIES, k=draw.randrange(12))
        return "".join(draw.choice(GAPS) + word for word in words).removeprefix(" ") + draw.choice(["", *GAPS[10:]])

    return [text() for _ in range(count)]


def phrases_of(draw, words, shortest):
    return [" ".join(draw.choices(words, k=draw.randint(shortest, 4))) for _ in range(300)]


def dictionary_of(draw):
    return PhraseDictionary(phrases_of(draw, [*WORDS, "don't", "it's", "a-b", "1,2"], 2))


def terms_of(draw):
    return TermList(
        (term, draw.choice("XYZ"))
        for term in phrases_of(draw, [*WORDS, "/", "-", "'", "fi", "½", "i", "가", "タ", "."], 1)
    )


@pytest.mark.parametrize("seed", range(3))
def test_spans(seed):
    draw = random.Random(seed)
    texts, dictionary = texts_of(draw, 3000), dictionary_of(draw)
    expected = [span_ends(text, dictionary) for text in texts]
    assert expected != [span_ends(text, PhraseDictionary()) for text in texts]
    found = SEGMENTERS["dictionary"].all_span_ends(texts, dictionary, SPACING)
    assert "_index" in vars(dictionary)
    assert found.tolist() == end_to_end(expected, SPACING).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_terms(seed, monkeypatch):
    draw = random.Random(seed)
    text, terms = "".join(texts_of(draw, 3000)), terms_of(draw)
    longest = []
    for match in terms.find(text, nested=True):
        if not longest or match.start >= longest[-1].end:
            longest.append(match)
    assert len(longest) > 1000
    assert terms.find(text) == longest
    every = terms.find(text, nested=True)
    monkeypatch.setattr(term_search_lasa, "_LONG_TEXT", len(text) + 1)
    assert (terms.find(text), terms.find(text, nested=True)) == (longest, every)


@pytest.mark.parametrize("settings", [{}, {"padding": "max_length", "max_length": 64, "truncation": True}])
@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta"])
def test_a_batch_equals_its_rows_unpadded(encoder_folder, name, settings):
    draw = random.Random(0)
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(name), dictionary_of(draw), terms=terms_of(draw))
    firsts, seconds = [*texts_of(draw, 150), "a b " * 300], [f"{text}." for text in texts_of(draw, 151)]
    for columns in ([firsts], [firsts, seconds], [[text.split() or ["a"] for text in firsts]]):
        options = settings | {"is_split_into_words": isinstance(columns[0][0], list), "verbose": False}
        batch = tokenizer(*columns, **options)
        for row, texts in enumerate(zip(*columns, strict=True)):
            alone = tokenizer(*texts, **options | {"padding": False})
            for key in ("span_ids", "term_ids"):
                assert batch[key][row] == alone[key] + [0] * (len(batch["input_ids"][row]) - len(alone[key]))


@pytest.mark.parametrize("texts", [[""] * 200, [" \t"] * 200, ["\n"] * 200])
def test_blank_batches(texts):
    assert not SEGMENTERS["dictionary"].all_span_ends(texts, PhraseDictionary(), SPACING).size
    assert TermList({"a": "T"}).find("".join(texts) * 10) == []


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize(("listed", "written"), [("of", "景"), ("景", "of"), ("a", "\ud800")])
def test_words_with_the_same_bytes_in_memory_stay_apart(listed, written, rows):
    texts = [f"view {written} view {listed}"] * rows
    dictionary = PhraseDictionary([f"view {listed}"])
    found = SEGMENTERS["dictionary"].all_span_ends(texts, dictionary, SPACING)
    assert found.tolist() == end_to_end([span_ends(text, dictionary) for text in texts], SPACING).tolist()
    text = " ".join(texts)
    assert [text[match.start : match.end] for match in TermList({listed: "T"}).find(text)] == [listed] * rows


@pytest.mark.parametrize("count", [0, 1, 1023, 30_000])
def test_the_index_holds_its_keys_and_no_others(count):
    index = NgramIndex((f"w{number} x" for number in range(count)), count)
    words = [word for number in range(2 * count + 1) for word in (f"w{number}", "x")]
    expected = [(first, first + 2) for first in range(0, 2 * count, 2)]
    assert index.find(words) == expected
    by_length = index.find_by_length(np.array(list(hash_words(words))))
    assert [(first, first + length) for length, firsts in by_length for first in firsts] == expected


def test_a_reader_keeps_only_so_many_short_chunks(monkeypatch):
    monkeypatch.setattr(bulk_reading_lasa, "_MAX_KEPT", 8)
    reader = BulkReader(str.split, lambda chunk: ([], [], []))
    chunks = [*map(str, range(50)), "x" * 100]
    assert reader.words(" ".join(chunks)).hashes.tolist() == list(hash_words(chunks))
    assert len(reader) <= 8
    assert chunks[-1] not in reader


def test_a_reader_keeps_fewer_chunks_of_many_words(monkeypatch):
    monkeypatch.setattr(bulk_reading_lasa, "_MAX_KEPT_BYTES", 5000)
    UNIT_READER.words(" ".join(f"{'東京' * 10}{number}" for number in range(100)))
    assert 0 < sum(map(len, UNIT_READER.values())) < 6000


def test_reading_in_blocks_changes_nothing(monkeypatch):
    text = "".join(texts_of(random.Random(0), 100))
    whole = UNIT_READER.words(text)
    monkeypatch.setattr(bulk_reading_lasa, "_CHUNKS_AT_ONCE", 3)
    assert np.array_equal(UNIT_READER.words(text), whole)


def test_a_run_of_spaces_takes_little_memory(monkeypatch):
    monkeypatch.setattr(bulk_reading_lasa, "_CHUNKS_AT_ONCE", 1000)
    terms, text = TermList({"a b": "T"}), f"a{' ' * 100_000}b"
    tracemalloc.start()
    try:
        assert terms.match(text) == [(0, len(text), "T")]
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()

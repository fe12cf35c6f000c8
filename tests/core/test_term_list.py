import copy
import gzip
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from lasa_hf import LaSAError, TermList
from lasa_hf.core import term_list_lasa, term_search_lasa
from lasa_hf.core.backend_lasa import UNIT
from lasa_hf.core.term_search_lasa import _SIMPLE_LETTERS, read_units

TERMS = TermList({"aspirin": "Chemical", "heart failure": "Disease", "heart": ["Organ", "Card"], "US": "Place"})


def found(terms, text):
    return [text[start:end] for start, end, _ in TermList(dict.fromkeys(terms, "T")).match(text)]


def test_the_longest_term_wins_and_each_type_is_a_match():
    assert TERMS.match("Aspirin in heart failure, by heart.") == [
        (0, 7, "Chemical"),
        (11, 24, "Disease"),
        (29, 34, "Card"),
        (29, 34, "Organ"),
    ]


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("1,2-DMH", "of 1 , 2 - DMH .", ["1 , 2 - DMH"]),
        ("1 , 2 - DMH", "1,2‑dmh", ["1,2‑dmh"]),
        ("cisplatin", "cisplatin-induced", ["cisplatin"]),
        ("art", "heart arts art_ art2", ["art"]),
        ("ab c", "a bc abc", []),
        ("C++", "C, C+ and C++.", ["C++"]),
        ("Crohn's", "Crohn’s Crohn´s", ["Crohn’s", "Crohn´s"]),
        ("heart failure", "heart\r\n  failure heart\xa0failure", ["heart\r\n  failure", "heart\xa0failure"]),
        ("heart failure", "heart\n\nfailure heart\r\n \r\nfailure heart\r\rfailure", []),
        ("heart failure", "é heart\n\xa0\nfailure heart\u2029failure", []),
        ("strasse", "ﬁﬁ İİ Straße", ["Straße"]),
        ("café", "cafe\u0301 cafe", ["cafe\u0301"]),
        ("aspirin", "\ufeffas\xadpirin\u200b ａｓｐｉｒｉｎ™", ["as\xadpirin", "ａｓｐｉｒｉｎ"]),
        ("東京", "私は東京都に", ["東京"]),
        ("ガス", "都市ｶﾞｽです", ["ｶﾞｽ"]),
        ("iPhone手机", "买iPhone 手机了", ["iPhone 手机"]),
        ("กรุงเทพ", "ไปกรุงเทพฯ", ["กรุงเทพ"]),
        ("1/2 inch", "😀 ½ inch", ["½ inch"]),
        ("2 inch", "½ inch", []),
        ("株", "㈱ 株", ["株"]),
        ("❤", "I ❤️ \ud800 it", ["❤️"]),
    ],
)
def test_what_matches(term, text, expected):
    assert found([term], text) == expected


@pytest.mark.parametrize(
    ("term", "text", "agrees"),
    [
        ("aspirin", "Aspirin", True),
        ("vitamin C", "Vitamin  C", True),
        ("5-fluorouracil", "5 - Fluorouracil", True),
        ("US", "ＵＳ", True),
        ("東京", "東京", True),
        ("US", "us", False),
        ("US", "Us", False),
        ("us", "US", False),
        ("Apple", "apple", False),
        ("heart failure", "Heart Failure", False),
    ],
)
def test_a_match_knows_whether_the_case_agrees(term, text, agrees):
    assert TermList({term: "T"}).find(text) == [(0, len(text), ("T",), ("T",) * agrees)]


def test_case_tells_the_types_of_one_term_apart():
    matches = TermList({"US": "Place", "us": "People"}).find("US us uS")
    assert {match.types for match in matches} == {("People", "Place")}
    assert [match.cased_types for match in matches] == [("Place",), ("People",), ()]


WORDS = st.lists(st.sampled_from(["a", "b", "ab", "-", "é", "東"]), min_size=1, max_size=4)


@given(st.lists(WORDS, max_size=12), st.lists(WORDS, max_size=5), st.booleans())
def test_the_search_equals_trying_every_range(terms, parts, with_fraction):
    words = [word for part in parts for word in part]
    text = " ".join(words + ["½"] * with_fraction)
    starts = [len(" ".join([*words[:first], ""])) for first in range(len(words) + 1)]
    every = [
        (starts[first], starts[after] - 1)
        for first in range(len(words))
        for after in range(len(words), first, -1)
        if words[first:after] in terms
    ]
    longest = []
    for start, end in every:
        if not longest or start > longest[-1][1]:
            longest.append((start, end))
    listed = TermList((" ".join(term), "T") for term in terms)
    assert [match[:2] for match in listed.find(text, nested=True)] == every
    assert [match[:2] for match in listed.find(text)] == longest


@given(st.text(st.characters(max_codepoint=127)) | st.text(" \t\r\n\v\x1ca.ÉΣς"))
@example(_SIMPLE_LETTERS)
def test_simple_text_is_cut_as_any_text_is(text):
    (units, bounds, _), (more_units, more_bounds, _) = read_units(text), read_units(f"{text} 東")
    assert list(map(str.strip, units)) == list(map(str.strip, more_units[:-1]))
    assert list(bounds)[: 2 * len(units)] == list(more_bounds)[: 2 * len(units)]


def test_units_are_those_of_a_taggers_words():
    text = "Straße 1,2-DMH x_y 東京タワーへ ไปที่ cafe\u0301 हिन्दी"
    units, bounds, _ = read_units(text)
    expected = [bound for match in regex.finditer(UNIT, text) for bound in match.span()]
    assert list(bounds)[: 2 * len(units)] == expected


@given(st.text(min_size=1, max_size=5).filter(lambda term: regex.search(r"[\p{L}\p{N}]", term)))
def test_any_term_finds_itself(term):
    terms = TermList({term: "T"})
    assert term in terms
    assert [kind for *_, kind in terms.match(next(iter(terms)))] == ["T"]


def test_threads_agree_while_the_kept_types_are_dropped(monkeypatch):
    draw = random.Random(0)
    phrases = [" ".join(draw.choices("abcdefgh", k=draw.randint(1, 4))) for _ in range(100)]
    texts = [" ".join(draw.choices([*"abcdefgh", f"w{n}"], k=30)) for n in range(200)]
    expected = list(map(TermList(dict.fromkeys(phrases, "T")).find, texts))
    monkeypatch.setattr(term_search_lasa, "_MAX_KEPT_CHARACTERS", 300)
    terms = TermList(dict.fromkeys(phrases, "T"))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(terms.find, texts)) == expected
    assert len(terms._search._types) < 20


def test_it_is_a_set_of_terms():
    assert (len(TERMS), TERMS.types) == (4, ("Card", "Chemical", "Disease", "Organ", "Place"))
    assert "HEART  failure" in TERMS
    assert not any(term in TERMS for term in ("failure", "", 3))
    assert list(TERMS) == ["aspirin", "heart", "heart failure", "US"]
    assert TermList(reversed(list(TERMS.items()))) == TermList(TERMS) == TERMS | TERMS == TERMS
    more = TERMS | TermList({"us": "People"})
    assert (len(more), list(more.items())[-2:]) == (4, [("US", "Place"), ("us", "People")])
    assert more != TERMS
    assert more.checksum != TERMS.checksum
    assert not TermList()
    assert TermList().match("aspirin") == []


def test_its_pickle_does_not_depend_on_order_or_use():
    fresh = pickle.dumps(TermList(reversed(list(TERMS.items()))))
    TERMS.match("aspirin")
    assert pickle.dumps(TERMS) == fresh
    assert pickle.loads(fresh).match("US") == [(0, 2, "Place")]
    assert pickle.loads(pickle.dumps(TermList())) == TermList()
    assert copy.deepcopy(TERMS) is TERMS


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("terms.tsv", "use TermList.load"),
        (["aspirin"], "Each term needs a type"),
        ({3: "T"}, "A term is a str"),
        ({"a": None}, "has to be a str or several"),
        ({"a": []}, "'a' has no type"),
        ({" \u200b": "T"}, "is empty"),
        ({"a\ud800": "T"}, "surrogate"),
        ({"a": "T" * 101}, "limit of 100 characters"),
    ],
)
def test_bad_terms_are_refused(terms, message):
    with pytest.raises(LaSAError, match=message):
        TermList(terms)


def test_too_long_a_term_is_left_out():
    with pytest.warns(UserWarning, match="at most 100 words and marks.* and 1 more"):
        terms = TermList({"a " * 100: "T", "a " * 101: "T", "b" * 1001: "T"})
    assert [match[:2] for match in terms.match("a " * 250)] == [(0, 199), (200, 399)]


@pytest.mark.parametrize("name", ["terms.lasa.gz", "terms.lasa.xz", "terms.lasa"])
def test_a_saved_list_loads_without_the_package(tmp_path, name):
    TERMS.save(tmp_path / name)
    TermList(reversed(list(TERMS.items()))).save(tmp_path / f"again-{name}")
    assert (tmp_path / name).read_bytes() == (tmp_path / f"again-{name}").read_bytes()
    assert term_list_lasa.TermList.load(tmp_path / name) == TERMS


def test_the_saved_format_stays_as_it_is(tmp_path):
    terms = TermList({"1,2‑DMH": "Chemical", "東京": "Place"})
    terms.save(tmp_path / "terms.lasa")
    assert (tmp_path / "terms.lasa").read_text("utf-8") == (
        f'{{"format": "lasa-terms", "format_version": 1, "entries": 2, "sha256": "{terms.checksum}"}}\n'
        "1 , 2 - dmh \t1,2‑DMH\tChemical\n東 京 \t東京\tPlace\n"
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: gzip.compress(data)[:-12], "cut off or damaged"),
        (lambda data: data[:40], "the header is cut off"),
        (lambda data: data[: data.index(b"us ")], "declares 5 entries and holds 4"),
        (lambda data: data.replace(b"Place", b"Plac\xff"), "checksum does not match"),
        (lambda data: data.replace(b'version": 1', b'version": 3'), "Upgrade lasa_hf"),
    ],
)
def test_a_damaged_list_is_refused(tmp_path, damage, message):
    TERMS.save(path := tmp_path / "terms.lasa")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(LaSAError, match=message):
        TermList.load(path)

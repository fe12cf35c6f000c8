"""The tokenizer's `term_ids`, and saving its list."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, DataCollatorForTokenClassification

from lasa_hf import LaSAError, LaSATokenizer, TermList
from lasa_hf.core.backend_lasa import separate_words
from lasa_hf.core.term_ids_lasa import SLOT_BITS, TYPE_SLOTS
from tests import tiny

TERMS = TermList({"New York": ["City", "State"], "film": "Work", "1,2-DMH": "Chemical"})
KINDS = ["bert", "roberta", "xlm-roberta"]


@pytest.fixture(scope="module")
def make(encoder_folder):
    return lambda name="bert", terms=TERMS, **settings: LaSATokenizer.from_encoder_pretrained(
        encoder_folder(name), tiny.dictionary(), terms=terms, **settings
    )


def types_in(tokenizer, code):
    digits = [code >> (1 + slot * SLOT_BITS) & (1 << SLOT_BITS) - 1 for slot in range(TYPE_SLOTS)]
    return {tokenizer.term_types[digit // 2 - 1]: bool(digit % 2) for digit in digits if digit}


def marked(tokenizer, text, **settings):
    """What each run of pieces covers, and its types with whether the case agrees."""
    encoded, runs = tokenizer(text, return_offsets_mapping=True, **settings), []
    for code, (start, end) in zip(encoded["term_ids"], encoded["offset_mapping"], strict=True):
        if code % 2:
            runs.append([start, end, types_in(tokenizer, code)])
        elif code:
            runs[-1][1] = end
    return [(text[start:end].strip(), types) for start, end, types in runs]


@pytest.mark.parametrize("separated", [False, True])
@pytest.mark.parametrize("name", KINDS)
def test_the_pieces_of_each_match_are_marked(make, name, separated):
    tokenizer = make(name)
    if separated:
        separate_words(tokenizer)
    assert marked(tokenizer, "Film film in new york (New York), 1 , 2 - DMH, films") == [
        ("Film", {"Work": True}),
        ("film", {"Work": True}),
        ("new york", {"City": False, "State": False}),
        ("New York", {"City": True, "State": True}),
        ("1 , 2 - DMH", {"Chemical": True}),
    ]


@pytest.mark.parametrize("name", KINDS)
def test_of_given_words_the_first_piece_begins_the_match(make, name):
    words = ["She", "1,2-DMH", "New", "York", "city"]
    encoded = make(name)(words, is_split_into_words=True)
    firsts = [encoded["term_ids"][encoded.word_to_tokens(word).start] for word in range(len(words))]
    assert [(code > 0, code % 2) for code in firsts] == [(False, 0), (True, 1), (True, 1), (True, 0), (False, 0)]


@pytest.fixture(scope="module")
def tokenizers(make):
    return {name: (make(name), make(name, None)) for name in KINDS}


@settings(max_examples=40)
@given(
    st.sampled_from(KINDS),
    st.lists(st.lists(st.sampled_from(["New", "York", "film", ",", "\n", "é", ""])).map(" ".join), min_size=1),
)
def test_a_batch_is_its_rows_and_all_else_is_unchanged(tokenizers, name, texts):
    tokenizer, without = tokenizers[name]
    encoded = dict(tokenizer(texts, padding=True))
    rows = [tokenizer(text)["term_ids"] for text in texts]
    assert encoded.pop("term_ids") == [row + [0] * (max(map(len, rows)) - len(row)) for row in rows]
    assert [sum(code % 2 for code in row) for row in rows] == [len(TERMS.find(text)) for text in texts]
    assert encoded == dict(without(texts, padding=True))


def test_pairs_windows_and_large_batches(make):
    tokenizer = make()
    assert [code % 2 for code in tokenizer("to new", "york film")["term_ids"]] == [0, 0, 0, 0, 0, 1, 0]
    windows = tokenizer("to to new york film", max_length=5, truncation=True, return_overflowing_tokens=True)
    assert [[code > 0 for code in row[1:-1]] for row in windows["term_ids"]] == [[False, False, True], [True, True]]
    assert tokenizer(["the film"] * 200)["term_ids"] == [tokenizer("the film")["term_ids"]] * 200


def test_the_collator_pads_on_either_side(make):
    tokenizer = make(padding_side="left")
    rows = [{**tokenizer(text), "labels": [0]} for text in ("film", "the good film")]
    assert (DataCollatorForTokenClassification(tokenizer)(rows)["term_ids"] > 0).tolist() == [[0, 0, 0, 1, 0]] * 2


def test_of_many_types_those_whose_case_agrees_are_kept(make):
    terms = TermList([("FILM", f"t{number}") for number in range(6)] + [("film", "z")])
    assert marked(make(terms=terms), "film") == [("film", {"z": True} | {f"t{n}": False for n in range(4)})]


def test_saving_keeps_the_types_of_a_list_that_has_shrunk(make, tmp_path):
    tokenizer = make()
    before = tokenizer("the film")["term_ids"]
    tokenizer.terms = TermList({"film": "Work"})
    tokenizer.save_pretrained(tmp_path)
    for loaded in (LaSATokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert (loaded.terms, loaded.term_types) == (tokenizer.terms, list(TERMS.types))
        assert loaded("the film")["term_ids"] == before
    saved = json.loads((tmp_path / "tokenizer_config.json").read_text())
    assert saved["format_version"] == 2
    assert str(tmp_path) not in json.dumps(saved)
    assert LaSATokenizer.from_pretrained(tmp_path, terms=TERMS).terms == TERMS


def test_a_tokenizer_without_a_list_saves_nothing_of_one(make, tmp_path):
    make().save_pretrained(tmp_path)
    make(terms=None).save_pretrained(tmp_path)
    text = (tmp_path / "tokenizer_config.json").read_text()
    assert json.loads(text)["format_version"] == 1
    assert "term" not in text
    assert "term_ids" not in AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)("film")


@pytest.mark.parametrize(("content", "message"), [(None, "no terms.lasa.gz"), (b"film\tWork\n", "not a saved term")])
def test_a_lost_list_is_named(make, tmp_path, content, message):
    make().save_pretrained(tmp_path)
    (tmp_path / "terms.lasa.gz").unlink()
    if content:
        (tmp_path / "terms.lasa.gz").write_bytes(content)
    with pytest.raises(LaSAError, match=message):
        LaSATokenizer.from_pretrained(tmp_path)


def test_a_mapping_will_do(make):
    tokenizer = make(terms={"film": "Work"})
    tokenizer.terms = {"city": "Work"}
    assert marked(tokenizer, "film city") == [("city", {"Work": True})]


def test_refusals(make):
    with pytest.raises(TypeError, match=r"not None\. `TermList\(\)` is a list without terms"):
        make().terms = None
    with pytest.raises(LaSAError, match=r"does not know the type 'Drug'\. It knows 'Chemical', 'City'"):
        make().terms = TermList({"aspirin": "Drug"})
    with pytest.raises(LaSAError, match="made without a term list"):
        make(terms=None).terms = TERMS
    with pytest.raises(LaSAError, match="is empty"):
        make(terms=TermList())
    with pytest.raises(LaSAError, match="up to 2,047 types"):
        make(terms=TermList({"film": list(map(str, range(2048)))}))

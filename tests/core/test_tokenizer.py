"""`span_ids` through every way of calling the tokenizer, and everything else as the encoder's own gives it."""

import itertools
from functools import cache

import datasets
import numpy as np
import pytest
from hypothesis import given, settings
from transformers import (
    AutoTokenizer,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
    default_data_collator,
)

from lasa_hf import LaSATokenizer, PhraseDictionary
from tests import tiny
from tests.strategies import awkward_text, small_dictionary
from tests.tiny import TEXTS

WORDS = [text.split() for text in TEXTS]
REAL_ENCODERS = ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]

load_plain = cache(AutoTokenizer.from_pretrained)


@pytest.fixture(
    scope="module",
    params=[
        "bert",
        "roberta",
        "xlm-roberta",
        *(pytest.param(n, marks=pytest.mark.real_models) for n in REAL_ENCODERS),
    ],
)
def encoder(request, encoder_folder):
    return request.param if "/" in request.param else encoder_folder(request.param)


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return LaSATokenizer.from_encoder_pretrained(encoder, tiny.dictionary())


@pytest.fixture
def setting(tokenizer, encoder, monkeypatch):
    """Change an attribute of both tokenizers for one test."""
    return lambda name, value: [monkeypatch.setattr(each, name, value) for each in (tokenizer, load_plain(encoder))]


def spans_of(tokenizer, *texts, **kwargs):
    """The text that each span's pieces cover."""
    encoded = tokenizer(*texts, return_offsets_mapping=True, **kwargs)
    pieces = zip(encoded["span_ids"], encoded.sequence_ids(), encoded["offset_mapping"], strict=True)
    spans = []
    for number, group in itertools.groupby((piece for piece in pieces if piece[0]), key=lambda piece: piece[:2]):
        offsets = [offset for *_, offset in group]
        assert number[0] == len(spans) + 1
        spans.append(texts[number[1]][offsets[0][0] : offsets[-1][1]].strip())
    return spans


def renumbered(span_ids):
    numbers = {0: 0}
    return [numbers.setdefault(number, len(numbers)) for number in span_ids]


def test_the_same_phrases_under_every_vocabulary(tokenizer):
    expected = ["I", "don't know", "the film", ",", "as well as", "you", ",", "in", "New York City", "or"]
    assert tokenizer.segment(TEXTS[2])[:10] == expected
    for text in [*TEXTS, "In New York, (as well as) York;  the  film!"]:
        assert spans_of(tokenizer, text) == tokenizer.segment(text)


def test_a_pair_counts_on_and_no_span_crosses_it(tokenizer):
    assert spans_of(tokenizer, "She moved to New", "York City") == ["She", "moved to", "New", "York", "City"]
    assert spans_of(tokenizer, "New", "York", add_special_tokens=False) == ["New", "York"]


CALLS = {
    "single": ((TEXTS[0],), {}),
    "pair": ((TEXTS[0], TEXTS[1]), {}),
    "empty second text": ((TEXTS[0], ""), {}),
    "batch": ((TEXTS,), {}),
    "tuple": ((tuple(TEXTS),), {}),
    "batch of pairs": ((TEXTS, TEXTS[::-1]), {"padding": True}),
    "list of pairs": ((list(zip(TEXTS, TEXTS[::-1], strict=True)),), {}),
    "no special tokens": ((TEXTS,), {"add_special_tokens": False, "return_length": True}),
    "fixed length": ((TEXTS,), {"padding": "max_length", "truncation": True, "max_length": 8}),
    "multiple": ((TEXTS,), {"padding": True, "pad_to_multiple_of": 16, "padding_side": "left"}),
    "only second": ((TEXTS[1], TEXTS[2]), {"truncation": "only_second", "max_length": 16}),
    "overflow": ((TEXTS,), {"truncation": True, "max_length": 8, "stride": 2, "return_overflowing_tokens": True}),
    "single overflow": ((TEXTS[2],), {"truncation": True, "max_length": 8, "return_overflowing_tokens": True}),
    "numpy": ((TEXTS,), {"padding": True, "return_tensors": "np"}),
    "ragged numpy": ((TEXTS,), {"return_tensors": "np"}),
    "torch": ((TEXTS[0],), {"return_tensors": "pt"}),
    "words": ((WORDS[0],), {"is_split_into_words": True}),
    "pair of words": ((WORDS[0], WORDS[1]), {"is_split_into_words": True}),
    "batch of words": ((WORDS,), {"is_split_into_words": True, "padding": True}),
    "batch of pairs of words": ((WORDS, WORDS[::-1]), {"is_split_into_words": True}),
}


def as_lists(value):
    if hasattr(value, "tolist"):
        value = value.tolist()
    return [as_lists(item) for item in value] if isinstance(value, list | tuple) else value


@pytest.mark.parametrize(("side", "large_batch"), [("left", 1), ("right", 1), ("left", 99), ("right", 99)])
def test_all_else_equals_the_encoders_own(tokenizer, encoder, setting, monkeypatch, side, large_batch):
    monkeypatch.setattr("lasa_hf.core.tokenization_lasa._LARGE_BATCH", large_batch)
    setting("truncation_side", side)
    for name, (texts, options) in CALLS.items():
        options = {**options, "return_offsets_mapping": True, "return_special_tokens_mask": True}
        plain = load_plain(encoder)
        if options.get("is_split_into_words"):
            plain = load_plain(encoder, add_prefix_space=True)
            plain.truncation_side = side
        expected, found = plain(*texts, **options), tokenizer(*texts, **options)
        span_ids = found.pop("span_ids")
        assert {k: as_lists(v) for k, v in found.items()} == {k: as_lists(v) for k, v in expected.items()}, name
        assert [row.word_ids for row in found.encodings] == [row.word_ids for row in expected.encodings], name
        assert type(span_ids) is type(found["input_ids"]), name

        span_ids, special = as_lists(span_ids), as_lists(found["special_tokens_mask"])
        for row, mask in (
            zip(span_ids, special, strict=True) if isinstance(special[0], list) else [(span_ids, special)]
        ):
            assert [number == 0 for number in row] == list(map(bool, mask)), name
            assert row == renumbered(row), name


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("repeats", [1, 30])
def test_truncation_and_windows_keep_the_whole_texts_spans(tokenizer, setting, side, repeats):
    setting("truncation_side", side)
    text = " ".join([TEXTS[2]] * repeats)
    options = {"add_special_tokens": False, "verbose": False}
    whole = tokenizer(text, **options)["span_ids"]
    for length in range(1, 20):
        kept = whole[:length] if side == "right" else whole[-length:]
        assert tokenizer(text, truncation=True, max_length=length, **options)["span_ids"] == renumbered(kept)

    windows = tokenizer(text, truncation=True, max_length=7, stride=2, return_overflowing_tokens=True, **options)
    assert len(windows["span_ids"]) > 1
    for index, row in enumerate(windows["span_ids"]):
        start = 5 * index if side == "right" else len(whole) - 5 * index - len(row)
        assert row == renumbered(whole[start : start + len(row)])


def test_pre_split_words_match_like_running_text(tokenizer):
    words = ["I", "do", "n't", "know", "New", "York", "", ",", "sir"]
    encoded = tokenizer(words, is_split_into_words=True)
    pairs = {pair for pair in zip(encoded.word_ids(), encoded["span_ids"], strict=True) if pair[0] is not None}
    assert sorted(pairs) == [(0, 1), (1, 2), (2, 2), (3, 2), (4, 3), (5, 3), (7, 4), (8, 5)]


def test_a_large_batch_equals_its_rows(tokenizer):
    texts, pairs = [*TEXTS, TEXTS[2] * 20] * 30, ["", *TEXTS] * 30
    options = {"truncation": True, "max_length": 40}
    expected = [tokenizer([text], [pair], **options)["span_ids"][0] for text, pair in zip(texts, pairs, strict=True)]
    assert tokenizer(texts, pairs, **options)["span_ids"] == expected
    with pytest.raises(ValueError, match="does not match batch length"):
        tokenizer(texts, pairs[1:])


def test_columns_and_arrays(tokenizer):
    expected = tokenizer(TEXTS)["span_ids"]
    table = datasets.Dataset.from_dict({"text": TEXTS})
    assert tokenizer(table["text"])["span_ids"] == expected
    assert tokenizer(np.array(TEXTS))["span_ids"] == expected
    assert table.map(lambda rows: tokenizer(rows["text"]), batched=True)["span_ids"][:] == expected


@pytest.mark.parametrize("side", ["left", "right"])
def test_pad_and_the_stock_collators(tokenizer, setting, side):
    setting("padding_side", side)
    expected = tokenizer(TEXTS, padding=True)["span_ids"]
    rows = [tokenizer(text) for text in TEXTS]
    assert tokenizer.pad(rows)["span_ids"] == expected
    assert tokenizer.pad(tokenizer(TEXTS))["span_ids"] == expected
    assert tokenizer.pad(rows[1], padding="max_length", max_length=len(expected[1]))["span_ids"] == expected[1]
    assert tokenizer.pad([dict(row.convert_to_tensors("pt")) for row in rows])["span_ids"].tolist() == expected

    rows = [dict(tokenizer(text)) for text in TEXTS]
    assert DataCollatorWithPadding(tokenizer)(rows)["span_ids"].tolist() == expected
    tagged = [{**row, "labels": [1] * len(row["input_ids"])} for row in rows]
    assert DataCollatorForTokenClassification(tokenizer)(tagged)["span_ids"].tolist() == expected
    fixed = [tokenizer(text, padding="max_length", max_length=len(expected[0])) for text in TEXTS]
    assert default_data_collator(fixed)["span_ids"].tolist() == expected


def test_pad_refuses_rows_that_were_cut_apart(tokenizer):
    row = tokenizer(TEXTS[0])
    with pytest.raises(ValueError, match="Cut or extend them together"):
        tokenizer.pad([{**row, "span_ids": row["span_ids"][:-1]}])


@pytest.mark.parametrize("text", ["", "   ", "\n\t", "\u200b"])
def test_blank_text_has_no_spans(tokenizer, text):
    assert tokenizer.segment(text) == []
    assert set(tokenizer(text)["span_ids"]) == {0}


def test_emoji_and_zero_width_characters(tokenizer):
    assert spans_of(tokenizer, "good 👍🏽 New\u200b York") == ["good", "👍🏽", "New\u200b York"]


def test_a_lone_surrogate_reads_as_the_replacement_character(tokenizer):
    assert tokenizer("the film \ud83d New York") == tokenizer("the film \ufffd New York")


def test_a_literal_special_token_is_in_no_span(tokenizer):
    text = f"New York{tokenizer.sep_token}the film"
    assert spans_of(tokenizer, text) == ["New York", "the film"]


@given(text=awkward_text, pair=awkward_text)
@settings(max_examples=40)
def test_span_ids_are_well_formed_on_any_text(tokenizer, text, pair):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizer, "dictionary", small_dictionary)
        encoded = tokenizer(text, pair, verbose=False)
    assert len(encoded["span_ids"]) == len(encoded["input_ids"])
    runs = [number for number, _ in itertools.groupby(encoded["span_ids"]) if number]
    assert runs == list(range(1, len(runs) + 1))


def test_caps(encoder_folder):
    capped = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), max_spans=2, max_span_length=2)
    assert capped("new york city was good")["span_ids"] == [0, 1, 1, 0, 2, 0, 0]
    with pytest.raises(ValueError, match="`max_spans` has to be a positive number"):
        LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), max_spans=0)


def test_the_dictionary_argument(encoder_folder, tmp_path):
    def segment(*dictionary):
        return LaSATokenizer.from_encoder_pretrained(encoder_folder(), *dictionary).segment(TEXTS[0])

    (tmp_path / "list.txt").write_text("to new\n")
    assert segment() == ["She moved to", "New York", "."]
    assert segment(tmp_path / "list.txt") == ["She", "moved", "to New", "York", "."]
    assert segment(PhraseDictionary()) == ["She", "moved", "to", "New", "York", "."]
    with pytest.raises(FileNotFoundError, match=r"absent.txt"):
        segment(tmp_path / "absent.txt")
    with pytest.raises(TypeError, match="takes a PhraseDictionary or a path, not list"):
        segment(["new york"])

import sys
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given, settings
from transformers import AutoTokenizer

from lasa_hf import LaSATokenizer
from lasa_hf.core import segmenters_lasa as chunker_lasa
from lasa_hf.core.segmenters_lasa import SEGMENTERS, slices, span_texts
from lasa_hf.core.words_lasa import split_tokens
from tests import tiny
from tests.strategies import awkward_text

TEXT = "She moved to New York City, as well as the film."


@pytest.fixture(params=["bert", "roberta", "xlm-roberta"])
def make(request, encoder_folder):
    folder = encoder_folder(request.param)
    return lambda segmenter: LaSATokenizer.from_encoder_pretrained(folder, tiny.dictionary(), segmenter=segmenter)


def decoded_spans(tokenizer, encoded, row=None):
    pieces = zip(
        *(encoded[name] if row is None else encoded[name][row] for name in ("span_ids", "input_ids")), strict=True
    )
    spans = ([piece for _, piece in group] for number, group in groupby(pieces, lambda pair: pair[0]) if number)
    return [tokenizer.decode(span).strip().lower() for span in spans]


@pytest.mark.parametrize("segmenter", ["dictionary", "random", "none"])
def test_a_segmenter_is_saved_and_its_spans_are_the_models(make, segmenter, tmp_path):
    tokenizer = make("dictionary")
    tokenizer.segmenter = segmenter
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert loaded(TEXT) == make(segmenter)(TEXT)
    assert list(filter(None, decoded_spans(loaded, loaded(TEXT)))) == [span.lower() for span in loaded.segment(TEXT)]


def test_random_spans_keep_their_order_from_release_to_release(make):
    assert make("random").segment(TEXT) == ["She", "moved", "to New", "York City,", "as well as", "the film", "."]


@given(awkward_text)
@settings(max_examples=100)
def test_random_spans_have_the_dictionarys_lengths(text):
    def lengths(spans):
        return Counter(sum(1 for token in split_tokens(span) if token.strip()) for span in spans)

    text = f"the film {text} moved to New York City"
    shuffled = slices(text, SEGMENTERS["random"].span_ends(text, tiny.dictionary()))
    assert lengths(shuffled) == lengths(span_texts(text, tiny.dictionary()))


def test_truncation_does_not_move_random_spans(make):
    tokenizer, text = make("random"), TEXT * 40
    assert tokenizer(text, truncation=True, max_length=30).span_ids[:29] == tokenizer(text).span_ids[:29]


def test_without_segmentation_each_piece_is_a_span(make):
    tokenizer = make("none")
    encoded = tokenizer([TEXT, "é 😀"], ["quiz", "x"], padding=True, return_special_tokens_mask=True)
    for span_ids, special in zip(encoded["span_ids"], encoded["special_tokens_mask"], strict=True):
        assert [number == 0 for number in span_ids] == list(map(bool, special))
        assert list(filter(None, span_ids)) == list(range(1, special.count(0) + 1))


@pytest.mark.parametrize("segmenter", ["supplied", "none"])
def test_supplied_spans(make, segmenter):
    tokenizer, text = make(segmenter), "she moved to New York City"
    expected = ["she moved", "to", "new york", "city"]
    assert decoded_spans(tokenizer, tokenizer(text, spans=[(13, 21), (0, 10)])) == expected
    assert (
        decoded_spans(tokenizer, tokenizer(text.split(), is_split_into_words=True, spans=[[0, 2], [3, 5]])) == expected
    )
    batch = tokenizer(
        [text] * 200, ["the film was"] * 200, spans=[[(0, 9), (13, 21)]] * 200, pair_spans=[[(4, 12)]] * 200
    )
    assert decoded_spans(tokenizer, batch, 199) == [*expected, "the", "film was"]


def test_a_supplied_span_may_begin_and_end_inside_a_word(encoder_folder):
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary())
    assert tokenizer("quiz good", spans=[(1, 3)]).span_ids == [0, 1, 2, 2, 3, 4, 0]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["good"], {}, "has to pass `spans=`"),
        (["good bad"], {"spans": [(0, 5), (4, 8)]}, r"\(4, 8\) is empty, overlaps"),
        (["good"], {"spans": [(0, 9)]}, "outside its text"),
        (["good"], {"spans": ["good"]}, "list of .start, end. offsets"),
        (["good", "bad"], {"spans": []}, "both `spans=` and `pair_spans=`"),
        (["good"], {"pair_spans": []}, "`pair_spans=`"),
        ([["good", "bad"]], {"spans": [[]]}, "2 texts"),
        ([["good", "bad"]], {"spans": [(0, 3)], "is_split_into_words": True}, "from 0 to 2"),
    ],
)
def test_bad_spans_are_refused(encoder_folder, texts, options, message):
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), segmenter="supplied")
    with pytest.raises(ValueError, match=message):
        tokenizer(*texts, **options)


def test_nltk_finds_names(make):
    try:
        tokenizer = make("nltk")
    except ImportError:
        pytest.skip("NLTK's models are not installed")
    text = "She moved to New York City. It was good"
    assert tokenizer.segment(text) == ["She", "moved", "to", "New York City", ".", "It", "was", "good"]
    assert tokenizer.segment(" ") == []
    for tokenizer.truncation_side in ("left", "right"):
        cut = decoded_spans(tokenizer, tokenizer(f"{text}. " * 60, truncation=True, max_length=60))
        assert cut.count("new york city") >= 2
        assert max(len(span.split()) for span in cut) == 3


def test_what_nltk_lacks_is_named(encoder_folder, monkeypatch):
    def make():
        chunker_lasa.load_chunker.cache_clear()
        LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), segmenter="nltk")

    monkeypatch.setattr("nltk.data.path", [])
    with pytest.raises(ImportError, match=r"python -m nltk\.downloader"):
        make()
    monkeypatch.setitem(sys.modules, "nltk", None)
    with pytest.raises(ImportError, match=r'pip install "nltk<4,>='):
        make()

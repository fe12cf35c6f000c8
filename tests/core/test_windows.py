from itertools import chain, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from lasa_hf import LaSATokenizer
from lasa_hf.core.backend_lasa import separate_words
from lasa_hf.core.windows_lasa import TEXT_LENGTH, passages, usual_length, window_batches
from tests import tiny

PARTS = ["She moved to New York. ", "it was good ", "x" * 130, "\n\n", "北京。", " ", "Why? ", "St. Louis"]
LANGUAGES = [
    ("New York (NY), 5€\n  a day.", ["New", "York", "(", "NY", ")", ",", "5", "€", "a", "day", "."]),
    ("我住在北京市。", ["我", "住在", "北京", "市", "。"]),
    ("東京タワーに行く", ["東京", "タワー", "に", "行く"]),
    ("ฉันอยู่ที่กรุงเทพ", ["ฉัน", "อยู่", "ที่", "กรุงเทพ"]),
    ("वह दिल्ली में है।", ["वह", "दिल्ली", "में", "है", "।"]),
]


@given(st.lists(st.sampled_from(PARTS), max_size=120).map("".join), st.integers(1, 400))
def test_passages_answer_for_each_character_once(text, usual):
    cut = list(passages(text, usual))
    assert (cut[0].own_start, cut[-1].own_stop) == (0, len(text))
    assert all(before.own_stop == after.own_start for before, after in pairwise(cut))
    assert all(each.start <= each.own_start <= each.own_stop <= each.stop for each in cut)
    assert all(each.stop - each.start <= max(400, 3 * usual) for each in cut)


def test_passages_end_with_sentences_and_not_inside_names():
    sentences = [
        "Dr. J. Vale of St. Ives met the U.S. Navy and Yahoo! Music at 3 . 5 knots. ",
        "It was hard\nwrapped, as E . Coli is . ",
        "A heading\r\n\r\n",
        'she said "really?" ',
        "(Nobody knew.) ",
        "北京很大。",
    ] * 2
    text = "".join(sentences)
    assert [text[each.start : each.stop] for each in passages(text, 5)] == sentences


def test_a_few_documents_outweigh_many_short_rows():
    assert usual_length(["a" * 10] * 5 + ["a" * 30]) == 10
    assert usual_length(["a" * 10] * 50 + ["a" * 3000]) == 3000


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("usual", [30, 5000])
def test_windows_of_passages_own_each_piece_once(base_folder, architecture, usual):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture), model_max_length=40, **{TEXT_LENGTH: usual})
    separate_words(tokenizer)
    text = "She moved to New York. " * 30 + "as well in the city " * 2000
    windows = list(chain.from_iterable(window_batches(tokenizer, [text])))
    whole = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    assert [window.offsets[at] for window in windows for at in window.owned] == whole["offset_mapping"]
    assert [window.inputs["input_ids"][at] for window in windows for at in window.owned] == whole["input_ids"]


@pytest.mark.parametrize(
    "name",
    [
        *("bert", "roberta", "xlm-roberta"),
        *(
            pytest.param(name, marks=pytest.mark.real_models)
            for name in ("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")
        ),
    ],
)
def test_running_text_and_its_words_give_the_same_pieces_after_a_reload(encoder_folder, tmp_path, name):
    made = LaSATokenizer.from_encoder_pretrained(name if "/" in name else encoder_folder(name), tiny.dictionary())
    separate_words(made)
    separate_words(made)
    made.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    for text, words in LANGUAGES:
        running = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        assert running["input_ids"] == made(words, add_special_tokens=False, is_split_into_words=True)["input_ids"]
        starts = {start for start, _ in running["offset_mapping"]}
        assert {text.index(word) for word in words if text.count(word) == 1} <= starts

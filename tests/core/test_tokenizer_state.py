"""Saving, copying and sharing the tokenizer."""

import copy
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from datasets.fingerprint import Hasher
from transformers import AutoTokenizer

from lasa_hf import LaSATokenizer, PhraseDictionary
from tests import tiny
from tests.tiny import TEXTS

WORDS = TEXTS[2].split()


@pytest.fixture(params=["bert", "roberta", "xlm-roberta"])
def tokenizer(request, encoder_folder):
    return LaSATokenizer.from_encoder_pretrained(encoder_folder(request.param), tiny.dictionary(), max_spans=9)


def behaviour(tokenizer):
    calls = [tokenizer(TEXTS, TEXTS[::-1], padding=True), tokenizer(WORDS, is_split_into_words=True)]
    decoded = tokenizer.batch_decode(calls[0]["input_ids"], skip_special_tokens=True)
    return [dict(call) for call in calls], decoded, tokenizer.special_tokens_map, tokenizer.model_max_length


def test_saving_twice_changes_nothing(tokenizer, tmp_path):
    tokenizer.add_tokens(["anywhere"])
    tokenizer.max_span_length = 3
    loaded = tokenizer
    for folder in (tmp_path / "first", tmp_path / "second"):
        loaded.save_pretrained(folder)
        loaded = AutoTokenizer.from_pretrained(folder)
        assert type(loaded) is LaSATokenizer
        assert behaviour(loaded) == behaviour(tokenizer)
    assert str(tmp_path) not in (folder / "tokenizer_config.json").read_text()


def test_a_subclass_reloads_with_its_spans(encoder_folder, tmp_path):
    class Custom(LaSATokenizer):
        def _save_pretrained(self, save_directory, *args, **kwargs):
            Path(save_directory, "extra.txt").touch()
            return super()._save_pretrained(save_directory, *args, **kwargs)

    Custom.from_encoder_pretrained(encoder_folder(), tiny.dictionary()).save_pretrained(tmp_path)
    assert (tmp_path / "extra.txt").exists()
    assert json.loads((tmp_path / "tokenizer_config.json").read_text())["tokenizer_class"] == "LaSATokenizer"
    assert AutoTokenizer.from_pretrained(tmp_path)("new york")["span_ids"] == [0, 1, 1, 0]


def test_another_dictionary_at_load(base_folder, tmp_path):
    loaded = AutoTokenizer.from_pretrained(base_folder(), dictionary=PhraseDictionary(["to new"]))
    loaded.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).segment("moved to New York") == ["moved", "to New", "York"]
    with pytest.raises(FileNotFoundError, match=r"absent.txt"):
        AutoTokenizer.from_pretrained(base_folder(), dictionary=tmp_path / "absent.txt")


def test_a_damaged_folder_is_refused(base_folder, tmp_path):
    AutoTokenizer.from_pretrained(base_folder()).save_pretrained(tmp_path)
    (tmp_path / "dictionary.lasa.gz").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match=r"dictionary.lasa.gz is a Git LFS pointer"):
        AutoTokenizer.from_pretrained(tmp_path)
    (tmp_path / "dictionary.lasa.gz").unlink()
    with pytest.raises(ValueError, match=r"has no dictionary.lasa.gz"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_newer_format_is_refused(base_folder, tmp_path):
    AutoTokenizer.from_pretrained(base_folder()).save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade lasa_hf"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_a_plain_encoder_is_pointed_to_the_right_method(encoder_folder):
    with pytest.raises(ValueError, match=r"use `LaSATokenizer.from_encoder_pretrained`"):
        LaSATokenizer.from_pretrained(encoder_folder())


def test_add_prefix_space_at_load(base_folder, encoder_folder):
    found, expected = (
        AutoTokenizer.from_pretrained(folder("roberta"), add_prefix_space=True)(TEXTS, return_offsets_mapping=True)
        for folder in (base_folder, encoder_folder)
    )
    assert {name: found[name] for name in expected} == dict(expected)


def test_pickles_and_copies(tokenizer):
    assert behaviour(pickle.loads(pickle.dumps(tokenizer))) == behaviour(tokenizer)
    assert behaviour(copy.deepcopy(tokenizer)) == behaviour(tokenizer)


def test_the_fingerprint_follows_the_dictionary_and_not_use(tokenizer):
    before = Hasher.hash(tokenizer)
    tokenizer(TEXTS, padding=True, truncation=True, max_length=8)
    tokenizer(WORDS * 20, is_split_into_words=True)
    assert Hasher.hash(tokenizer) == before
    tokenizer.dictionary = PhraseDictionary(["to new"])
    assert Hasher.hash(tokenizer) != before


def test_eight_threads_with_different_settings(tokenizer):
    def call(index):
        if index % 2:
            return dict(tokenizer([WORDS] * 4, is_split_into_words=True, truncation=True, max_length=6 + index))
        return dict(tokenizer(TEXTS, padding="max_length", truncation=True, max_length=6 + index))

    expected = [call(index) for index in range(8)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(call, list(range(8)) * 40)) == expected * 40
    finally:
        sys.setswitchinterval(interval)


def test_a_new_vocabulary_keeps_the_dictionary(tokenizer):
    trained = tokenizer.train_new_from_iterator([TEXTS], vocab_size=300, show_progress=False)
    assert trained.get_vocab() != tokenizer.get_vocab()
    assert max(trained(TEXTS[0])["span_ids"]) == 4


def test_settings_of_the_encoders_tokenizer_are_obeyed(base_folder, encoder_folder):
    assert LaSATokenizer.from_pretrained(base_folder(), do_lower_case=False).tokenize("Q") == ["Q"]
    with pytest.raises(ValueError, match="no `do_lower_case`"):
        LaSATokenizer.from_pretrained(base_folder("roberta"), do_lower_case=False)
    assert LaSATokenizer.from_encoder_pretrained(encoder_folder("roberta"), add_prefix_space=True).add_prefix_space

import gzip
import json
import lzma
import math
import random
import tempfile
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lasa_hf.core.words_lasa import LINE_END, NOT_A_WORD, compute_key, split_tokens
from lasa_hf.phrases import build_dictionary, corpus, english_dictionary
from lasa_hf.phrases.dictionary import ENGLISH_PATH
from lasa_hf.phrases.word_coder import WordCoder
from tests.strategies import ASCII_PARTS, awkward_text

pytestmark = pytest.mark.one_version

TEXT = "New York is big.\nSão Paulo is big, new York too.\n" * 3
EXPECTED = {"new york": 6, "is big": 6}


def count_slowly(texts, min_count, max_size):
    counts = Counter()
    for text in texts:
        keys = [compute_key(token) for token in split_tokens(text)]
        for size in range(2, 6):
            for start in range(len(keys) - size + 1):
                gram = keys[start : start + size]
                if NOT_A_WORD not in gram and LINE_END not in gram:
                    counts[" ".join(gram)] += 1
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {phrase: count for phrase, count in ranked[:max_size] if count >= min_count}


def build(*args, min_count=6, **kwargs):
    return dict(build_dictionary(*args, min_count=min_count, **kwargs).items())


@given(st.lists(awkward_text, max_size=12), st.integers(1, 3), st.sampled_from([1, 5, 1000]))
@settings(max_examples=60)
def test_counts_equal_a_plain_count(texts, min_count, max_size):
    assert build(texts=texts, min_count=min_count, max_size=max_size) == count_slowly(texts, min_count, max_size)


@pytest.mark.parametrize("max_size", [40, 700, 10_000])
def test_counts_equal_a_plain_count_across_blocks(tmp_path, monkeypatch, max_size):
    generator = random.Random(0)
    words = generator.choices(["the", "of", "São", "york", "do n't", ",", "\r\n"], [9, 7, 5, 3, 2, 1, 1], k=20_000)
    text = " ".join(words)
    (tmp_path / "corpus.txt").write_bytes(text.encode())
    monkeypatch.setattr(corpus, "BLOCK_SIZE", 4099)
    assert build(tmp_path, min_count=3, max_size=max_size) == count_slowly([text], 3, max_size)


@pytest.mark.parametrize("max_size", [5, 60, 10_000])
def test_ranking_by_pmi_equals_a_plain_calculation(max_size):
    parts = ["the", "of", "in", "hong kong", "as well as", "ad hoc", ","]
    text = " ".join(random.Random(0).choices(parts, [30, 20, 9, 2, 3, 1, 5], k=5000))
    words = Counter(word for word in text.split() if word != ",")

    def rank(item):
        phrase, count = item
        chance = math.prod(words[word] / words.total() for word in phrase.split())
        return -round(math.log(count / words.total() / chance) / phrase.count(" "), 9), phrase

    expected = dict(sorted(count_slowly([text], 3, 10**6).items(), key=rank)[:max_size])
    assert build(texts=[text], min_count=3, max_size=max_size, rank_by="pmi") == expected
    assert "ad hoc" in expected


def test_a_smaller_dictionary_equals_a_smaller_build():
    texts = [" ".join(random.Random(0).choices("abcd", k=500))]
    whole = build_dictionary(texts=texts, min_count=2, source="made up")
    assert whole.most_frequent(30) == build_dictionary(texts=texts, min_count=2, max_size=30, source="made up")
    assert len(whole.most_frequent(0)) == 0


def test_words_are_read_as_the_splitter_reads_them():
    parts = [*ASCII_PARTS, *["(", '"', ")", ",", "-", "é", "’", " "] * 8]
    text = "".join(random.Random(0).choices(parts, k=300_000))
    coder = WordCoder()
    numbers, vocabulary = coder.encode(text), coder.words()
    expected = (compute_key(token).strip(LINE_END) for token in split_tokens(f"{text}\n"))

    def runs(keys):
        return [list(run) for is_word, run in groupby(keys, bool) if is_word]

    assert runs(vocabulary[number] for number in numbers) == runs(expected)


def test_counts_equal_a_plain_count_on_real_text(data_dir):
    with lzma.open(min((data_dir / "text/enwiki-2015-first-articles").glob("*.xz")), "rt") as file:
        texts = [file.read(400_000), (data_dir / "raw_samples/wikitext_test_raw.txt").read_text()]
    assert build(texts=texts, min_count=2, max_size=5000) == count_slowly(texts, 2, 5000)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.rstrip().encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        gzip.compress(TEXT.encode(), mtime=0),
        lzma.compress(TEXT.encode()),
    ],
)
def test_a_corpus_as_people_save_it(tmp_path, data):
    (tmp_path / "corpus.txt").write_bytes(data)
    assert build(tmp_path / "corpus.txt") == EXPECTED


def test_a_folder_counts_each_visible_file_once(tmp_path):
    for name in ("a.txt", "deep/b.txt", ".git/c.txt", ".DS_Store"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("york new york")
    assert build([tmp_path, tmp_path / "a.txt"], min_count=2) == {"new york": 2, "york new": 2, "york new york": 2}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", TEXT.encode() + b"caf\xe9", "a.txt, line 7: not valid UTF-8"),
        ("a.txt.gz", gzip.compress(TEXT.encode(), mtime=0)[:-9], "a.txt.gz is cut off"),
        ("a.txt.xz", lzma.compress(TEXT.encode())[:-9], "a.txt.xz is cut off"),
        ("a.txt", b"version https://git-lfs.github.com/spec/v1\n", "a.txt is a Git LFS pointer"),
        ("a.jsonl", b"{}", "a.jsonl is a .jsonl file, not plain text"),
    ],
)
def test_bad_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=message):
        build(tmp_path / name)


@pytest.mark.parametrize("name", ["key=1", "uses=1", "a[1]", "**", "it's?"])
def test_the_temporary_folder_may_have_any_name(tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / name))
    assert build(texts=[TEXT]) == EXPECTED


def test_the_line_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_SIZE", 16)
    monkeypatch.setattr(corpus, "MAX_LINE_CHARACTERS", 40)
    (tmp_path / "a.txt").write_text(TEXT + "x" * 40 + "\n")
    assert build(tmp_path) == EXPECTED
    (tmp_path / "a.txt").write_text(TEXT + "x" * 41 + "\n")
    with pytest.raises(ValueError, match=r"a.txt, line 7: over the limit of 40 characters"):
        build(tmp_path)


def test_an_interrupted_build_leaves_no_scratch_files(tmp_path, monkeypatch):
    def interrupted():
        yield from [TEXT] * 3
        assert list(tmp_path.iterdir())
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(corpus, "BLOCK_SIZE", 16)
    with pytest.raises(KeyboardInterrupt):
        build(texts=interrupted())
    assert not list(tmp_path.iterdir())


def test_a_data_set_is_streamed_by_name(tmp_path):
    (tmp_path / "train.jsonl").write_text("".join(json.dumps({"body": line}) + "\n" for line in TEXT.splitlines()))
    assert build(texts=corpus.stream_dataset(str(tmp_path), None, "train", "body")) == EXPECTED
    with pytest.raises(ValueError, match=r"has no column 'text'. It has: 'body'"):
        build(texts=corpus.stream_dataset(str(tmp_path), None, "train", "text"))


def test_the_bundled_dictionary():
    dictionary = english_dictionary()
    assert len(dictionary) == 400_000
    assert {phrase.count(" ") + 1 for phrase in dictionary} == {2, 3, 4, 5}
    assert all(phrase in dictionary for phrase in list(dictionary)[::50])
    assert "Wikipedia's contributors" in dictionary.source
    assert dictionary.license == "CC BY-SA 3.0"
    assert ENGLISH_PATH.stat().st_size <= 3_000_000

import gzip
import json
import lzma
import pickle
import resource

import pytest

from lasa_hf import PhraseDictionary
from lasa_hf.core import dictionary_lasa

COUNTS = {"New York": 30, "as well as": 12, "São Paulo": 11}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "phrases.lasa"
    PhraseDictionary(COUNTS, source="A corpus", license="CC0").save(path)
    return path


def test_membership_is_normalised():
    dictionary = PhraseDictionary(["new york", "New  York", "as well as"])
    assert len(dictionary) == 2
    assert "NEW YORK" in dictionary
    assert "new" not in dictionary
    assert 3 not in dictionary


def test_unusable_phrases_are_named():
    with pytest.warns(UserWarning, match=r"can never match: 'york', 'a, b'"):
        assert list(PhraseDictionary(["york", "a, b", "new york"])) == ["new york"]


@pytest.mark.parametrize(
    ("phrases", "error", "message"),
    [
        ("phrases.txt", TypeError, "use PhraseDictionary.load"),
        ([3], TypeError, "A phrase is a str"),
        ({"a b": -1}, ValueError, "whole number"),
        ({"a b": 1.5}, ValueError, "whole number"),
    ],
)
def test_bad_arguments(phrases, error, message):
    with pytest.raises(error, match=message):
        PhraseDictionary(phrases)


@pytest.mark.parametrize("name", ["phrases.lasa", "phrases.lasa.gz"])
@pytest.mark.parametrize("counts", [COUNTS, {}])
def test_round_trip(tmp_path, name, counts):
    dictionary = PhraseDictionary(counts, source="Ünïcode\nsource", license="CC0")
    dictionary.save(tmp_path / name)
    loaded = PhraseDictionary.load(tmp_path / name)
    assert loaded == dictionary
    assert dict(loaded.items()) == {phrase.lower(): count for phrase, count in counts.items()}
    assert (loaded.source, loaded.license) == ("Ünïcode\nsource", "CC0")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_pickle_does_not_depend_on_order():
    forward, backward = PhraseDictionary(list(COUNTS)), PhraseDictionary(list(COUNTS)[::-1])
    assert pickle.dumps(forward) == pickle.dumps(backward)
    assert "new york" in pickle.loads(pickle.dumps(forward))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_refused_by_name(saved, compress):
    data = compress(saved.read_bytes())
    for length in range(len(data)):
        saved.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"phrases.lasa"):
            PhraseDictionary.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"new york", b"old york", "checksum does not match"),
        (b"\n30\n", b"\n31\n", "checksum does not match"),
        (b"\n30\n", b"\n", "declares 3 entries and holds 2"),
        (b'"format_version": 1', b'"format_version": 2', "format version 2.*Upgrade lasa_hf"),
    ],
)
def test_an_edited_file_is_refused(saved, old, new, message):
    saved.write_bytes(saved.read_bytes().replace(old, new))
    with pytest.raises(ValueError, match=message):
        PhraseDictionary.load(saved)


def test_a_saved_file_survives_an_editor_or_a_git_checkout_on_windows(saved):
    expected = PhraseDictionary.load(saved)
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert PhraseDictionary.load(saved) == expected


LIST = "# cities\nNew York\n\n  São Paulo  \n"


@pytest.mark.parametrize(
    "data",
    [
        LIST.encode(),
        LIST.rstrip().encode(),
        LIST.encode("utf-8-sig"),
        LIST.encode("utf-16"),
        LIST.encode("utf-16-le"),
        LIST.encode("utf-32"),
        LIST.replace("\n", "\r\n").encode(),
        LIST.replace("\n", "\r").encode(),
        LIST.replace("New York", '"New York"').encode(),
        gzip.compress(LIST.encode(), mtime=0),
        lzma.compress(LIST.encode()),
    ],
)
def test_a_plain_list_as_people_save_it(tmp_path, data):
    (tmp_path / "list.txt").write_bytes(data)
    assert list(PhraseDictionary.load(tmp_path / "list.txt")) == ["new york", "são paulo"]


def test_a_list_in_windows_1252_needs_the_package(tmp_path):
    (tmp_path / "list.txt").write_text(LIST, encoding="cp1252")
    with pytest.warns(UserWarning, match="Windows-1252. If 'São' in line 4"):
        assert list(PhraseDictionary.load(tmp_path / "list.txt")) == ["new york", "são paulo"]
    with pytest.raises(ValueError, match=r"list\.txt, line 4: not valid UTF-8"):
        dictionary_lasa.PhraseDictionary.load(tmp_path / "list.txt")


def test_a_plain_list_with_counts_and_an_unusable_line(tmp_path):
    (tmp_path / "list.txt").write_text("new york\t3\nyork\nNew York\t4\n")
    with pytest.warns(UserWarning, match=r"list.txt.*line 2 \('york'\)"):
        assert dict(PhraseDictionary.load(tmp_path / "list.txt").items()) == {"new york": 7}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "is a Git LFS pointer"),
        (bytes(99), "is not text"),
        (b"new york\tmany\n", "line 1: expected a whole-number count"),
        (b"york\nparis\n", "holds no usable phrase"),
        (json.dumps({"new york": 1}).encode() + b"\n", "is JSON, not a LaSA dictionary"),
    ],
)
def test_bad_files(tmp_path, data, message):
    (tmp_path / "bad.txt").write_bytes(data)
    with pytest.raises(ValueError, match=f"bad.txt.* {message}"):
        PhraseDictionary.load(tmp_path / "bad.txt")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_size_limit_counts_the_text(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(dictionary_lasa, "MAX_FILE_BYTES", 1000)
    (tmp_path / "big").write_bytes(compress(b"new york\n" * 200))
    with pytest.raises(ValueError, match="over the limit"):
        PhraseDictionary.load(tmp_path / "big")


def test_a_failed_save_keeps_the_old_file(saved):
    before, limits = saved.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            PhraseDictionary(["a b"]).save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_an_xz_name_gets_xz_and_quoted_counts_are_counts(tmp_path):
    (tmp_path / "list.tsv").write_text('"new york"\t"12"\n')
    PhraseDictionary.load(tmp_path / "list.tsv").save(tmp_path / "saved.xz")
    assert (tmp_path / "saved.xz").read_bytes().startswith(b"\xfd7zXZ")
    assert list(PhraseDictionary.load(tmp_path / "saved.xz").items()) == [("new york", 12)]

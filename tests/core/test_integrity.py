"""A checkpoint's files have to be whole and to belong together, and they name no local path."""

import json
import shutil

import pytest
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertConfig, PreTrainedTokenizerFast

from lasa_hf import LaSAConfig, LaSAError, LaSAModel, LaSATokenizer, PhraseDictionary
from lasa_hf.core.integrity_lasa import RECORD
from tests import tiny
from tests.save_fixtures import FIXTURES

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "dictionary.lasa.gz")
OTHER = PhraseDictionary(["was bad"])


@pytest.fixture
def saved(base_folder, tmp_path):
    """A function from an architecture to a checkpoint of its own, saved in the Trainer's order."""

    def save(name="bert"):
        for auto in (AutoModel, AutoTokenizer):
            auto.from_pretrained(base_folder(name)).save_pretrained(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture(params=["new", "released"])
def folder(request, saved, tmp_path):
    return saved() if request.param == "new" else shutil.copytree(FIXTURES / "format-1/bert", tmp_path / "old")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("dictionary.lasa.gz", lambda _: b"Entry not found", "not a saved dictionary: it begins with 'Entry not"),
        ("dictionary.lasa.gz", lambda data: data[:-20], "cut off"),
        ("dictionary.lasa.gz", None, "has no dictionary.lasa.gz"),
        ("tokenizer.json", lambda _: b"Entry not found", "tokenizer.json is cut off or damaged"),
        ("tokenizer.json", lambda data: data[:-200], "tokenizer.json is cut off or damaged"),
        ("tokenizer.json", lambda _: b"{}", "tokenizer.json is cut off or damaged"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer_config.json", None, "has no tokenizer_config.json"),
    ],
)
def test_a_damaged_file_is_refused(folder, name, damage, message):
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises(LaSAError, match=message):
        AutoTokenizer.from_pretrained(folder)


def test_cut_off_settings_are_refused(folder):
    (folder / "tokenizer_config.json").write_text('{"segmenter": "dict')
    with pytest.raises(LaSAError, match=r"cut off or damaged: .* tokenizer_config\.json"):
        LaSATokenizer.from_pretrained(folder)  # AutoTokenizer reads this file itself, and fails in its own words.


def test_another_dictionary_is_refused_unless_it_is_asked_for(saved):
    folder = saved()
    OTHER.save(folder / "dictionary.lasa.gz")
    with pytest.raises(LaSAError, match="not the dictionary that this tokenizer was saved with"):
        AutoTokenizer.from_pretrained(folder)
    AutoTokenizer.from_pretrained(folder, dictionary=folder / "dictionary.lasa.gz").save_pretrained(folder)
    assert AutoTokenizer.from_pretrained(folder).dictionary == OTHER


def test_another_tokenizer_file_is_refused(saved):
    folder = saved()
    path = folder / "tokenizer.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert AutoTokenizer.from_pretrained(folder).tokenize("york") == ["york"]
    path.write_bytes(path.read_bytes().replace(b'"york"', b'"kent"'))
    with pytest.raises(LaSAError, match="not the file that this tokenizer was saved with"):
        AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("model", "tokenizer", "released"),
    [("bert", "roberta", False), ("roberta", "bert", False), ("bert", "roberta", True)],
)
def test_another_models_tokenizer_is_refused(saved, model, tokenizer, released):
    folder, other = saved(model), FIXTURES / "format-1" / tokenizer if released else saved(tokenizer)
    for name in TOKENIZER_FILES:
        shutil.copyfile(other / name, folder / name)
    with pytest.raises(LaSAError, match="do not belong together"):
        AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(("order", "multiple"), [(1, 128), (-1, 128), (-1, 1024)])
def test_added_tokens_and_spare_rows_are_not_refused(saved, order, multiple):
    folder = saved()
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens([f"word{number}" for number in range(300)])
    model.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=multiple, mean_resizing=False)
    for part in (model, tokenizer)[::order]:
        part.save_pretrained(folder)
    assert len(AutoTokenizer.from_pretrained(folder)) == len(tokenizer)

    model.resize_token_embeddings(5000, mean_resizing=False)
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    assert len(AutoTokenizer.from_pretrained(folder)) == len(tokenizer)


def test_code_that_keeps_no_record_leaves_no_outdated_one(saved):
    folder = saved()
    assert RECORD in json.loads((folder / "tokenizer_config.json").read_text())
    PreTrainedTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    assert RECORD not in json.loads((folder / "tokenizer_config.json").read_text())


def test_no_local_path_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.save_encoder("bert", tmp_path / "private/encoder")
    OTHER.save(tmp_path / "private/phrases.gz")
    parts = [
        LaSAModel.from_encoder_pretrained("private/encoder"),
        LaSATokenizer.from_encoder_pretrained("private/encoder", "private/phrases.gz"),
    ]
    shutil.rmtree("private/encoder")
    for folder in (tmp_path / "private/first", tmp_path / "private/second"):
        for part in parts:
            part.save_pretrained(folder)
        assert not [path.name for path in folder.glob("*.json") if "private" in path.read_text()]
        (folder / "tokenizer.model").touch()  # Transformers hands such a file's path to the tokenizer.
        paths = {"dictionary_file": "private/phrases.gz", "merges_file": str(folder / "tokenizer.model")}
        parts = [AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder, **paths)]


@pytest.mark.parametrize(
    ("name", "kept"),
    [("google-bert/bert-base-uncased", True), ("roberta-base", True)]
    + [(path, False) for path in ("/home/a/bert", "./bert", "../bert", "~/bert", "a/b/c", r"C:\\bert", "bert/")],
)
def test_only_a_hub_name_is_saved(tmp_path, name, kept):
    config = LaSAConfig(text_config=BertConfig(name_or_path=name))
    config.save_pretrained(tmp_path)
    assert config.text_config.name_or_path == name
    assert AutoConfig.from_pretrained(tmp_path).text_config.name_or_path == (name if kept else "")

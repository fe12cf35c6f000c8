"""No command replaces an input, or a file that may hold someone's work."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lasa_hf import LaSAError
from lasa_hf.common.output import Output
from lasa_hf.workflows import load
from tests.workflows import samples

COMMANDS = {
    "predict": "predict tagger data/a.jsonl --output",
    "evaluate": "evaluate tagger data/a.jsonl --report",
    "review": "review classifier data/b.csv --rows 1 --output",
    "explain": "explain classifier --data data/b.csv --sample 1 --format json --output",
    "convert": "convert data/a.jsonl",
    "match": "terms match lists data/a.jsonl --output",
    "suggest": "terms suggest tagger data/a.jsonl --output",
    "dictionary": "dictionary build data/a.jsonl --min-count 1 --output",
}


@pytest.fixture
def run(lasa, trained):
    Path("tagger").symlink_to(trained("tagging")[0])
    Path("classifier").symlink_to(trained("classes")[0])
    for folder in ("data", "lists"):
        Path(folder).mkdir()
    Path("data/a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in samples.rows("tagging", 4)))
    samples.write_csv("data/b.csv", samples.rows("classes", 4))
    Path("lists/my.csv").write_text("term,type\nBob,PER\n")
    return lambda command, status=0: lasa(*command.split(), status=status)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_with_content_is_replaced_only_on_request(run, name):
    Path("out").write_text("pruned")
    assert "out exists already. Choose another name, or pass --overwrite." in run(f"{COMMANDS[name]} out", 1).err
    assert Path("out").read_text() == "pruned"
    run(f"{COMMANDS[name]} out --overwrite")
    assert Path("out").read_text() != "pruned"


@pytest.mark.parametrize(
    "command",
    [
        "predict tagger data/a.jsonl --terms lists/my.csv --overwrite --output lists/my.csv",
        "predict tagger data/a.jsonl --terms lists --output lists/new/out.csv",
        "predict tagger data/a.jsonl --terms lists --overwrite --output linked.csv",
        "predict tagger data --split a --output data/out.csv",
        "predict tagger data/a.jsonl --overwrite --output tagger/config.json",
        "evaluate tagger data/a.jsonl --terms lists/my.csv --overwrite --report lists/my.csv",
        "evaluate tagger data/a.jsonl --terms lists --report data/../lists/page.html",
        "review classifier data/a.jsonl data/b.csv --overwrite --output data/b.csv",
        "terms match lists data/a.jsonl --output lists/out.csv",
        "terms suggest tagger data/a.jsonl --terms lists --output lists/new.tsv",
        "dictionary build data --extend lists/my.csv --overwrite --output lists/my.csv",
        "train data/a.jsonl --terms lists --output lists/model",
        "pretrain data --model tagger --output data/adapted",
    ],
)
def test_an_input_is_never_written(run, command):
    Path("linked.csv").hardlink_to("lists/my.csv")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert "is part of the input" in run(command, 1).err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def test_a_loaded_model_is_guarded_too(trained, tmp_path):
    model = load(folder := shutil.copytree(trained("tagging")[0], tmp_path / "model"))
    with pytest.raises(LaSAError, match="part of the input"):
        model.evaluate(samples.rows("tagging", 2), report=folder / "README.md", overwrite=True)


@pytest.mark.parametrize("was_empty", [False, True])
def test_a_file_that_is_saved_meanwhile_and_the_result_are_both_kept(tmp_path, was_empty):
    file = tmp_path / "review.csv"
    if was_empty:
        file.touch()
    output = Output(file, [], overwrite=False)
    file.write_text("labels")
    with pytest.raises(FileExistsError, match="was saved meanwhile") as refusal:
        output.write(b"result")
    (spare,) = set(tmp_path.iterdir()) - {file}
    assert (file.read_text(), spare.read_text(), spare.suffix) == ("labels", "result", ".csv")
    assert str(spare) in str(refusal.value)


def test_an_empty_file_and_a_device_hold_no_work(run):
    Path("out").touch()
    for output in ("out", os.devnull):
        run(f"{COMMANDS['convert']} {output}")
    assert len(Path("out").read_text().splitlines()) == 4


def test_a_dash_is_pythons_standard_output(run):
    """Windows has no /dev/stdout. Nor would what is written there be captured here."""
    assert len(run(f"{COMMANDS['convert']} -").out.splitlines()) == 4
    assert not Path("-").exists()

"""Several files as one set of training rows."""

import json
from pathlib import Path

import pandas as pd
import pytest

from lasa_cli.main import main
from lasa_hf import LaSAError
from lasa_hf.data import load_data
from lasa_hf.data.joining import read_labelled
from lasa_hf.data.options import ReadOptions
from lasa_hf.data.parts import several
from tests.data.helpers import content

FIRST = "body,team\nmy card is lost,cards\nthe fee is high,fees\nwhere is my card,cards\nwhy this fee,fees\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(*files, group_by=None, **options):
    """A file is its CSV text, or its rows."""
    names = [f"{name}.{'csv' if isinstance(file, str) else 'jsonl'}" for name, file in zip("abc", files, strict=False)]
    for name, file in zip(names, files, strict=True):
        Path(name).write_text(file if isinstance(file, str) else "\n".join(map(json.dumps, file)))
    return read_labelled(names, ReadOptions(**options), group_by)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"text": "body", "label": "team"}])
def test_files_of_different_forms_and_columns(options):
    data = read(FIRST, [{"text": "the app is down", "label": "app"}], "team,body\nloans,a loan please\n", **options)
    assert (data.task.name, data.task.texts, data.task.label) == ("classes", ("body",), ("team",))
    assert data.task.labels == ("app", "cards", "fees", "loans")
    assert content(data.examples)[4:] == [
        {"text": "the app is down", "label": "app"},
        {"text": "a loan please", "label": "loans"},
    ]
    assert (data.origin.name, len(data.readings)) == ("a.csv, b.jsonl, c.csv", 3)


@pytest.mark.parametrize(
    ("first", "second", "task", "answers"),
    [
        (["a", "b"], [["a", "b"], []], "multi-label", [["a"], ["b"], ["a", "b"], []]),
        ([1, 2], [1.5, 2.5], "regression", [1, 2, 1.5, 2.5]),
        ([-1, 1], [-1, -1], "classes", ["-1", "1", "-1", "-1"]),
        (["cards", "fees"], ["Cards", "FEES"], "classes", ["cards", "fees"] * 2),
    ],
)
@pytest.mark.filterwarnings("ignore:.*spelled in training")
def test_the_labels_are_read_as_one_set(first, second, task, answers):
    data = read(
        *([{"text": f"{id(labels)} {n}", "label": x} for n, x in enumerate(labels)] for labels in (first, second))
    )
    assert (data.task.name, list(data.examples["label"])) == (task, answers)


def test_tags_beside_offsets():
    tagged = [{"tokens": ["in", "York"], "tags": ["O", "B-LOC"]}]
    data = read(tagged, [{"text": "Bob", "entities": [{"start": 0, "end": 3, "label": "PER"}]}])
    assert (data.task.name, data.task.labels) == ("entities", ("LOC", "PER"))
    assert content(data.examples)[0] == {"text": "in York", "label": [{"start": 3, "end": 7, "label": "LOC"}]}


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ([{"tokens": ["York"], "tags": ["B-LOC"]}], {}, "different tasks: a.csv for classes and b.jsonl for tagging"),
        ([{"text": "a b", "text_pair": "c d", "label": "x"}], {}, "b.jsonl has two texts to a row, and a.csv has one"),
        ([{"text": "a b"}], {}, "b.jsonl has no labels"),
        ("body,channel\nthe app is down,mail\na loan please,chat\n", {}, "b.csv has no labels"),
        ([{"text": "a b", "label": "x"}], {"label": "taem"}, "no column 'taem'"),
        ([{"text": "a b", "label": "x"}], {"group_by": "author"}, "no column 'author'"),
    ],
)
def test_files_that_do_not_go_together(second, options, message):
    with pytest.raises(LaSAError, match=message):
        read(FIRST, second, **options)


def test_files_that_disagree_are_both_kept():
    with pytest.warns(UserWarning, match="1 text with different labels in different rows: b.csv, line 2 against"):
        assert len(read(FIRST, "body,team\nmy card is lost,fees\n").examples) == 5


def test_which_lists_are_files():
    Path("a").write_text(FIRST)
    for files in (["a", "mistyped"], ["b.csv", "c.jsonl.gz"], [Path("b"), "owner/name"]):
        assert several(files) == files
    for rows in (["__label__a one", "__label__b see notes.txt"], ["a", {"text": "b"}], [], ["x" * 5000, "\0"]):
        assert several(rows) == [rows]
    frame = pd.read_csv(Path("a").rename("a.csv"))
    assert len(read_labelled([frame, "a.csv"], ReadOptions(), None).examples) == 8


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_command_line_takes_several_files(capsys):
    read(FIRST, [{"text": f"the app is down {n}", "label": "app"} for n in range(2)])
    assert main(["train", "a.csv", "b.jsonl", "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("Read a.csv", "Read b.jsonl", "'app'", "Rows: 6"))
    assert load_data(["a.csv", "b.jsonl"]).labels == ("app", "cards", "fees")

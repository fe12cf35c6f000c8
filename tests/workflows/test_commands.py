"""`lasa train`, `predict`, `evaluate`, and `dictionary build` on data files."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from lasa_hf import PhraseDictionary
from tests import tiny
from tests.workflows import samples


def test_train_prints_scores_alone_on_standard_output(lasa, encoder_folder):
    samples.write_csv("reviews.csv", samples.rows("classes"))
    tiny.dictionary().save("phrases.lasa")
    flags = (
        "--epochs 1 --batch-size 32 --seed 7 --set weight_decay=0.5 --set lr-scheduler-type=cosine --set bf16=False"
    )
    out, err = lasa(
        "train",
        "reviews.csv",
        "--model",
        encoder_folder(),
        "--output",
        "out",
        "--dictionary=phrases.lasa",
        *flags.split(),
    )
    expected = {"batch_size": 32, "seed": 7, "weight_decay": 0.5, "lr_scheduler_type": "cosine", "bf16": False}
    assert json.loads(out)["settings"].items() >= expected.items()
    for fact in ("text in 'review'; label in 'verdict'", "Task: classes", "seed=7", "cover", "Step 3 of 3: loss"):
        assert fact in err


def test_a_dry_run_describes_the_data_and_writes_nothing(lasa):
    Path("a.tsv").write_text("x\t1\tgood \x1b[31m film\nx\t0\tbad film\ny\t1\tgood one\ny\t0\tbad one\n")
    assert "--label" in lasa("train", "a.tsv", "--dry-run", status=1).err
    out, _ = lasa("train", "a.tsv", "--dry-run", "--label", 2, "--model", "unused", "--output", "out")
    assert "no header; text in '3'; label in '2'; not used: '1'" in out
    assert "Rows: 4, and none is held out" in out
    assert "\x1b" not in out
    assert not Path("out").exists()


def test_predict_reads_standard_input(lasa, trained, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"she moved to york as well as good\n")))
    row = json.loads(lasa("predict", trained("classes")[0], "-", "--spans").out)
    assert (row["label"], row["spans"]) == ("liked", ["she", "moved to", "york", "as well as", "good"])


def test_predict_writes_csv_for_spreadsheets(lasa, trained):
    rows = [row | {"id": "007", "note": "=é()"} for row in samples.rows("classes", 2)]
    assert lasa("predict", trained("classes")[0], samples.write_csv("a.csv", rows), "--output", "new/b.csv").out == ""
    with open("new/b.csv", encoding="utf-8-sig", newline="") as file:
        written = [(row["id"], row["note"], row["label"]) for row in csv.DictReader(file)]
    assert written == [("007", "'=é()", "liked"), ("007", "'=é()", "disliked")]


def test_predict_writes_an_array_to_a_json_file(lasa, trained):
    Path("a.txt").write_text("review\ngood\nbad\n")
    lasa("predict", trained("classes")[0], "a.txt", "--header", "--output", "b.json")
    assert [row["review"] for row in json.loads(Path("b.json").read_text())] == ["good", "bad"]


def test_a_failure_half_way_keeps_the_old_output(lasa, trained):
    Path("a.jsonl").write_text('{"review": "good"}\n' * 600 + '{"review": {"not": "text"}}\n')
    Path("out.jsonl").write_text("old")
    failed = lasa("predict", trained("classes")[0], "a.jsonl", "--output", "out.jsonl", "--overwrite", status=1)
    assert "line 601" in failed.err
    assert Path("out.jsonl").read_text() == "old"
    assert sorted(path.name.partition("-")[0] for path in Path().iterdir()) == [
        "a.jsonl",
        "out.jsonl",
        "out.unfinished",
    ]


def test_evaluate_gives_json_when_piped_and_tables_in_a_terminal(lasa, trained, monkeypatch):
    rows = samples.rows("classes", 4)
    rows[0]["verdict"] = "disliked"
    Path("splits").mkdir()
    samples.write_csv("splits/dev.csv", rows)
    samples.write_csv("splits/test.csv", rows[:2])
    command = ("evaluate", trained("classes")[0], "splits")
    assert json.loads(lasa(*command, "--split", "test").out)["rows"] == 2
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = [line.split() for line in lasa(*command).out.splitlines()]
    for line in ("accuracy 0.7500", "liked 0.500 1.000 0.667 1", "disliked liked 1"):
        assert line.split() in lines


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train a.csv", "Name an --output"),
        ("train absent.csv --dry-run", "absent.csv does not exist"),
        ("train a.csv --model ./absent --output out", "not a model's folder"),
        ("train a.csv --model BASE --output out --dictionary absent", "absent"),
        ("train a.csv --model BASE --output out --epochs 1 --set num_train_epochs=2", "given twice"),
        ("train a.csv --model BASE --output out --seed -1", "--seed has to be"),
        ("train a.csv --model BASE --output a.csv/out", "a.csv/out"),
        ("predict BASE a.csv", "not trained for a task"),
        ("predict damaged a.csv", "cut off or damaged"),
        ("predict MODEL a.csv --output a.csv", "part of the input"),
        ("predict MODEL a.csv --output b.ods", "--format"),
        ("predict MODEL a.csv --format xlsx", "Name it with --output"),
        ("predict MODEL a.csv --batch-size 0", "at least 1"),
        ("predict MODEL a.csv --text-pair verdict", "one text to a row"),
        ("evaluate MODEL a.csv --split test", "has no splits"),
    ],
)
def test_mistakes_get_one_message(lasa, trained, steady_base, command, message):
    samples.write_csv("a.csv", samples.rows("classes"))
    shutil.copytree(trained("classes")[0], "damaged")
    Path("damaged/model.safetensors").write_bytes(b"cut off")
    places = {"BASE": steady_base(), "MODEL": trained("classes")[0]}
    out, err = lasa(*(places.get(word, word) for word in command.split()), status=1)
    assert (out, err.count("lasa: error:")) == ("", 1)
    assert message in err.splitlines()[-1]
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("report_to=swanlab", "swanlab"),
        ("optim=grokadamw", "grokadamw"),
        ("use_liger_kernel=true", "liger-kernel"),
        ("lr_scheduler_type=cosine_with_min_lr", "min_lr_rate"),
        ("dataloader_persistent_workers=true", "num_workers"),
        ("per_device_eval_batch_size=0", "per_device_eval_batch_size"),
        ("log_level=loud", "'debug'"),
    ],
)
def test_a_setting_that_the_trainer_cannot_use(lasa, steady_base, setting, cause):
    samples.write_csv("a.csv", samples.rows("classes"))
    printed = lasa("train", "a.csv", "--model", steady_base(), "--output", "out", "--set", setting, status=1).err
    assert cause in printed.partition("lasa: error:")[2]


def test_a_bug_during_training_keeps_its_traceback(lasa, steady_base, monkeypatch):
    samples.write_csv("a.csv", samples.rows("classes"))
    monkeypatch.setattr("transformers.Trainer.compute_loss", lambda *_, **__: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        lasa("train", "a.csv", "--model", steady_base(), "--output", "out")


def test_a_dictionary_from_data_files_holds_no_labels_or_tags(lasa):
    Path("corpus").mkdir()
    samples.write_csv("corpus/a.csv", [{"text": "top up", "label": "card problem"}] * 2)
    Path("corpus/b.txt").write_text("New B-LOC\nYork I-LOC\n\n" * 2)
    Path("corpus/c.txt").write_text("Plain text\n" * 2)
    lasa("dictionary", "build", "corpus", "--min-count", 2, "--output", "a.lasa")
    assert dict(PhraseDictionary.load("a.lasa").items()) == {"new york": 2, "plain text": 2, "top up": 2}
    lasa("dictionary", "build", "corpus/a.csv", "--text", "label", "--min-count", 2, "--output", "b.lasa")
    assert list(PhraseDictionary.load("b.lasa")) == ["card problem"]


def test_a_dictionary_takes_a_column_and_an_encoding(lasa):
    Path("a.txt").write_text("café noir\n", encoding="cp1252")
    Path("b.csv").write_text("text,body\nnot this,café noir\n", encoding="cp1252")
    command = "dictionary build a.txt b.csv --text body --encoding cp1252 --min-count 1 --output a.lasa"
    lasa(*command.split())
    assert list(dict(PhraseDictionary.load("a.lasa").items()).values()) == [2]


def test_extending_adds_the_most_frequent_new_phrases(lasa):
    PhraseDictionary({"top up": 99, "old one": 1}, source="Old", license="MIT").save("old.lasa")
    Path("a.txt").write_text("top up\n" * 4 + "my card\n" * 3 + "a fee\n" * 2)
    command = "dictionary build a.txt --extend old.lasa --min-count 2 --max-size 1 --source New --output new.lasa"
    lasa(*command.split())
    extended = PhraseDictionary.load("new.lasa")
    assert dict(extended.items()) == {"my card": 3, "old one": 1, "top up": 99}
    assert (extended.source, extended.license) == ("Old; New", "MIT")

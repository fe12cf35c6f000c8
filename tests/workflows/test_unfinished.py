"""An interrupted `predict` keeps its work, and only the same run goes on from there."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lasa_hf.common import progress
from lasa_hf.predict import prediction
from lasa_hf.predict.backends import base
from tests.workflows import samples

TEXTS = [f"{row['review']} Bob" for row in samples.rows("classes", 10)]


@pytest.fixture
def run(lasa, monkeypatch):
    """Predicts in chunks of three rows, perhaps stopping at one, and says how many rows the model was given."""
    monkeypatch.setattr(base, "_CHUNK_ROWS", 3)
    samples.write_csv("a.csv", [{"text": text, "label": "=old"} for text in TEXTS])
    answer = prediction.answer

    def predict(model, *flags, stop_at=None, status=0):
        given = []

        def counting(backend, items, **options):
            if len(given) == stop_at:
                raise KeyboardInterrupt
            given.extend(items := list(items))
            return answer(backend, items, **options)

        monkeypatch.setattr(prediction, "answer", counting)
        printed = lasa("predict", model, "a.csv", *flags, status=status if stop_at is None else 130)
        return len(given), printed.err

    return predict


def kept():
    return list(Path().glob("*.unfinished-*.jsonl"))


@pytest.mark.parametrize(
    ("task", "name", "flags"),
    [
        ("classes", "out.csv", ["--top-k", 2]),
        ("classes", "out.json", ["--spans"]),
        ("tagging", "out.csv", ["--per-entity"]),
    ],
)
def test_a_rerun_does_the_rest_and_gives_the_same_file(run, trained, task, name, flags):
    model = trained(task)[0]
    run(model, *flags, "--output", f"whole-{name}")
    _, printed = run(model, *flags, "--output", name, stop_at=6)
    (file,) = kept()
    assert f"Kept 6 rows in {file}." in printed
    assert [json.loads(line)["text"] for line in file.read_text().splitlines()] == TEXTS[:6]
    assert (Path(name).exists(), file.stat().st_mode & 0o077) == (False, 0)
    assert run(model, *flags, "--output", name)[0] == 4
    assert (Path(name).read_bytes(), kept()) == (Path(f"whole-{name}").read_bytes(), [])


@pytest.mark.parametrize("change", ["model", "data", "option"])
def test_another_run_starts_afresh_and_leaves_the_work(run, trained, change):
    model = shutil.copytree(trained("classes")[0], "model")
    run(model, "--output", "out.csv", stop_at=6)
    before = kept()
    if change == "model":
        os.utime("model/model.safetensors")
    elif change == "data":
        samples.write_csv("a.csv", [{"text": text, "label": "=old"} for text in [*TEXTS[:9], "other"]])
    count, printed = run(model, "--output", "out.csv", *["--abstain-below", 0.9] * (change == "option"))
    assert (count, kept()) == (10, before)
    assert f"{before[0]} is from a run with another model, data or options" in printed


@pytest.mark.parametrize("damage", [lambda lines: [*lines[:5], lines[5][:-1]], lambda lines: lines[:3] + lines[4:]])
def test_lines_that_are_cut_off_or_missing_are_done_again(run, trained, damage):
    model = trained("classes")[0]
    run(model, "--output", "whole.jsonl")
    run(model, "--output", "out.jsonl", stop_at=6)
    kept()[0].write_text("".join(damage(kept()[0].read_text().splitlines(keepends=True))))
    assert run(model, "--output", "out.jsonl", stop_at=6)[0] == 6
    assert run(model, "--output", "out.jsonl")[0] == 1
    assert Path("out.jsonl").read_text() == Path("whole.jsonl").read_text()


def test_the_rows_are_kept_until_the_output_is_in_place(run, trained, monkeypatch):
    def in_use(*_):
        raise PermissionError("Excel has it open")

    model = trained("classes")[0]
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", in_use)
        assert "Kept 10 rows" in run(model, "--output", "out.csv", status=1)[1]
    assert (run(model, "--output", "out.csv")[0], kept()) == (0, [])


def test_another_format_takes_over_from_a_workbook_that_failed(run, trained):
    notes = [""] * 9 + ["a" * 40_000]
    samples.write_csv("a.csv", [{"text": text, "note": note} for text, note in zip(TEXTS, notes, strict=True)])
    assert "too many for a cell" in run(trained("classes")[0], "--text", "text", "--output", "out.xlsx", status=1)[1]
    assert (run(trained("classes")[0], "--text", "text", "--output", "out.csv")[0], kept()) == (0, [])


def test_the_bar_knows_how_many_rows_are_left(run, trained, monkeypatch):
    run(trained("classes")[0], "--output", "out.csv", stop_at=3)
    bars, bar = [], progress.progress_bar
    monkeypatch.setattr(progress, "progress_bar", lambda *settings: bars.append(settings[3:]) or bar(*settings))
    run(trained("classes")[0], "--output", "out.csv")
    assert bars == [(10, 3)]

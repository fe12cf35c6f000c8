"""`convert`, and reading back what it and `predict` write."""

import io
import json
import subprocess
import sys
import tracemalloc

import pytest

from lasa_hf.data import convert, converting
from lasa_hf.data.writing import write_csv, write_json_array, write_json_lines
from lasa_hf.tasks import Entities, Regression
from tests.data.helpers import examples, labelled, read, write

pytestmark = pytest.mark.filterwarnings("error")


def converted(tmp_path, data, **options):
    count = convert(data, tmp_path / "out.jsonl", overwrite=True, **options)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()))
    assert count == len(rows)
    return rows


@pytest.mark.parametrize(
    ("row", "plain"),
    [
        ({"premise": "a", "hypothesis": "b", "label": 1}, {"text": "a", "text_pair": "b", "label": "1"}),
        ({"review": "a", "stars": "2.5"}, {"text": "a", "label": 2.5}),
        ({"text": "a", "labels": ["x"]}, {"text": "a", "labels": ["x"]}),
        ({"words": ["a", "b"], "tag": ["DET", "NOUN"]}, {"tokens": ["a", "b"], "tags": ["DET", "NOUN"]}),
        (
            {"tokens": ["a", " ", "b"], "tags": ["O", "O", "S-X"]},
            {"text": "a b", "entities": [{"start": 2, "end": 3, "label": "X"}]},
        ),
    ],
)
def test_the_plain_form(tmp_path, row, plain):
    assert converted(tmp_path, [row]) == converted(tmp_path, [plain]) == [plain]


def test_piped_texts_without_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"One text here.\nAnd a second.\n")))
    with pytest.warns(UserWarning, match="Only the texts are written"):
        assert converted(tmp_path, "-") == [{"text": "One text here."}, {"text": "And a second."}]
    with pytest.raises(ValueError, match="no column that looks like labels"):
        converted(tmp_path, ["One text"], task="classes")


def test_a_failure_loses_nothing(tmp_path):
    old = write(tmp_path, "out.jsonl", '{"text": "a", "label": 1}\n')
    with pytest.raises(ValueError, match="row 3: 3 words and 2 tags"):
        convert(labelled(["O O B-X", "O O B-X", "O B-X"]), old, overwrite=True)
    for data in (old, tmp_path):
        with pytest.raises(ValueError, match="part of the input"):
            convert(data, old)
    with pytest.raises(ValueError, match=r"ends in \.jsonl"):
        convert(old, tmp_path / "out.csv")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(old, '{"text": "a", "label": 1}\n')]


@pytest.mark.parametrize("label", ["a", 0.5, ["a", "b"], [[0, 4, "X"]]])
def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch, label):
    monkeypatch.setattr("lasa_hf.common.decoding.MAX_DETECTED_BYTES", 1000)  # Or its buffer would be the peak.
    monkeypatch.setattr(converting, "_SAMPLE_ROWS", 20)
    peaks = []
    for count in (300, 900):
        path = write(
            tmp_path, "a.jsonl", (json.dumps({"text": "Rome " + "x" * 10_000, "label": label}) + "\n") * count
        )
        tracemalloc.start()
        convert(path, tmp_path / "out.jsonl", overwrite=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_the_command_imports_no_torch(tmp_path):
    path = write(tmp_path, "a.conll", "Ann B-PER\nleft O\n")
    code = "import sys, lasa_cli.main as m; sys.exit(m.main() or bool({'torch', 'transformers'} & set(sys.modules)))"
    result = subprocess.run([sys.executable, "-c", code, "convert", path, "-"], capture_output=True, check=True)
    assert json.loads(result.stdout) == {"text": "Ann left", "entities": [{"start": 0, "end": 3, "label": "PER"}]}


TEXTS = ["=Ann left", "@Ann\r\nand Ann"]
ENTITIES = [[{"start": 1, "end": 4, "label": "PER"}], [{"start": 10, "end": 13, "label": "PER"}]]
PREDICTIONS = {
    "classes": ([{"label": label, "score": 0.9} for label in ("-a", "b")], ["-a", "b"]),
    "multi-label": ([{"label": [label], "score": [0.9]} for label in "ab"], [["a"], ["b"]]),
    "regression": ([{"label": "warmth", "score": score} for score in (-2.5, 3.25)], [-2.5, 3.25]),
    "entities": ([{"entities": [each | {"score": 0.9, "text": "Ann"}]} for (each,) in ENTITIES], ENTITIES),
}


@pytest.mark.parametrize("task", PREDICTIONS)
@pytest.mark.parametrize("writer", [write_json_lines, write_json_array, write_csv])
def test_predictions_are_training_data(tmp_path, task, writer):
    results, answers = PREDICTIONS[task]
    path = tmp_path / ("a.csv" if writer is write_csv else "a.json")
    rows = [{"body": text, "topic": "x", **result, "error": None} for text, result in zip(TEXTS, results, strict=True)]
    with open(path, "w", encoding="utf-8-sig", newline="") as stream:
        writer([*rows, dict.fromkeys(rows[0]) | {"body": "Too long", "error": "row 3"}], stream)
    with pytest.warns(UserWarning, match="1 row with an error in place of a prediction"):
        schema, found = read(path)
    assert (schema.name, [text.replace("\r", "") for text, _ in found]) == (task, ["=Ann left", "@Ann\nand Ann"])
    if task == "entities":
        assert [text[each["start"] : each["end"]] for text, (each,) in found] == ["Ann", "Ann"]
    else:
        assert [answer for _, answer in found] == answers


@pytest.mark.parametrize("known", [Entities(("text",), ("entities",), ("PER",)), Regression(("text",), ("warmth",))])
def test_no_task_is_scored_against_its_predictions_in_silence(known):
    rows = [{"text": TEXTS[0]} | PREDICTIONS[known.name][0][0]]
    with pytest.raises(ValueError, match="a model is perfect"):
        examples(rows, known=known)

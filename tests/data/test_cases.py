"""Each file of tests/cases, through `lasa convert` and through `load_data`."""

import json
from pathlib import Path

import pytest

from lasa_cli.main import main
from lasa_hf.data import convert, load_data

CASES = Path(__file__).parents[1] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
READ = {name: case for name, case in EXPECTED.items() if "rows" in case}
KEYS = {"classification": "label", "multi_label": "labels", "entities": "entities"}
TASKS = {"classification": {"classes"}, "multi_label": {"multi-label"}, "entities": {"entities", "tagging"}}

pytestmark = pytest.mark.filterwarnings("ignore")


def comparable(text, labels=None, entities=None):
    return json.dumps([text.strip(), sorted(labels if entities is None else entities)], ensure_ascii=False)


def as_expected(row):
    if "entities" in row:
        found = [[row["text"][each["start"] : each["end"]], each["label"]] for each in row["entities"]]
        return comparable(row["text"], entities=found)
    return comparable(row["text"], row["labels"] if "labels" in row else [row["label"]])


@pytest.mark.parametrize("name", READ)
def test_a_case_gives_its_rows(tmp_path, name):
    case, first, second = READ[name], tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    options = case.get("options", {})
    flags = [f"--{flag}={value}" for flag, value in options.items()]
    assert main(["convert", str(CASES / case["input"]), str(first), *flags]) == 0
    rows = list(map(json.loads, first.read_text(encoding="utf-8").splitlines()))
    assert {tuple(row) for row in rows} == {("text", KEYS[case["task"]])}
    assert sorted(map(as_expected, rows)) == sorted(comparable(**row) for row in case["rows"])
    convert(first, second)
    assert second.read_bytes() == first.read_bytes()

    data = load_data(CASES / case["input"], **options)
    assert data.task in TASKS[case["task"]]
    assert len(data.train) + len(data.validation) * data.is_sampled == len(rows)


@pytest.mark.parametrize("name", READ)
def test_a_case_has_the_same_texts_to_predict_on(tmp_path, name):
    case = READ[name]
    convert(CASES / case["input"], tmp_path / "texts.jsonl", texts_only=True)
    texts = {json.loads(line)["text"].strip() for line in (tmp_path / "texts.jsonl").open(encoding="utf-8")}
    assert texts >= {row["text"] for row in case["rows"]}


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "refusal" in case])
def test_an_ambiguous_case_names_the_flag(tmp_path, capsys, name):
    assert main(["convert", str(CASES / EXPECTED[name]["input"]), str(tmp_path / "out.jsonl")]) == 1
    message = capsys.readouterr().err
    assert all(part in message for part in EXPECTED[name]["refusal"])
    assert not list(tmp_path.iterdir())

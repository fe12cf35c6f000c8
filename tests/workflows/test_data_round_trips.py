"""Real models on exports, on their own predictions, and without names for their labels."""

import json
import shutil
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset

from lasa_hf.data import load_data
from lasa_hf.workflows import evaluate, train
from tests.workflows import samples

CASES = Path(__file__).parents[1] / "cases"

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression", "entities"])
def test_predictions_can_be_trained_on(lasa, trained, task):
    texts = [dict(list(row.items())[:-1]) for row in samples.rows(task)]
    Path("texts.json").write_text(json.dumps(texts))
    lasa("predict", trained(task)[0], "texts.json", "--output", "out.csv")
    data = load_data("out.csv")
    assert (data.task, len(data.train) + len(data.validation)) == (task, len(texts))


def test_an_export_is_predicted_on_with_its_own_line_ends(lasa, trained):
    printed = lasa("predict", trained("entities")[0], CASES / "brat-crlf" / "corpus").out
    first = json.loads(printed.splitlines()[0])
    assert first["text"].encode() == (CASES / "brat-crlf" / "corpus" / first["file"]).read_bytes()


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("task", ["tagging", "entities"])
def test_one_document_with_one_type_trains(steady_base, tmp_path, task, repeats):
    words = [word for number in range(repeats) for word in ("new", "york", "is", str(number) * 9, ".")]
    rows = [{"tokens": words, "tags": ["B-X", "I-X", "O", "O", "O"] * repeats}]
    report = train(load_data(rows, task=task), steady_base(), tmp_path / "out", max_steps=1, bf16=False)
    assert [row["support"] for row in report["classes"].values()] == ([] if repeats == 1 else [2])


def test_a_model_without_label_names_scores_as_it_does_with_them(trained, tmp_path):
    named, rows = trained("classes")[0], samples.rows("classes")
    path = Path(shutil.copytree(named, tmp_path / "unnamed"), "config.json")
    config = json.loads(path.read_text())
    names = list(config["id2label"].values())
    unnamed = {"id2label": {n: f"LABEL_{n}" for n in config["id2label"]}, "label2id": None}
    path.write_text(json.dumps(config | unnamed))
    column = config["training_columns"]["label"][0]
    numbered = Dataset.from_list([row | {column: names.index(row[column])} for row in rows])
    expected = evaluate(named, rows)["metrics"]
    for data in (numbered, numbered.cast_column(column, ClassLabel(names=names))):
        assert evaluate(path.parent, data)["metrics"] == expected
    with pytest.raises(ValueError, match="labels have no names"):
        evaluate(path.parent, rows)

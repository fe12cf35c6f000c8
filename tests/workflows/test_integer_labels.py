"""Labels that the data gave as integers come back as integers."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from transformers import pipeline

from lasa_hf.data import load_data
from lasa_hf.workflows import export, load, train
from tests.workflows import samples
from tests.workflows.servers import call, serving

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STARS = {"film": 1, "york": 2, "good": 5}
TEXTS = [f"{topic} {topic}" for topic in STARS]
BRIEF = {"max_steps": 1, "bf16": False, "save_strategy": "no"}


@pytest.fixture(scope="module")
def stars(once, encoder_folder):
    @once
    def make(folder):
        rows = [row | {"label": STARS[row["label"]]} for row in samples.topics(3)]
        train(rows, encoder_folder(), folder / "model", recipe="few-labels", **BRIEF)
        return folder / "model"

    return make()


def test_a_model_its_export_and_the_server_give_integers(stars, lasa):
    export(stars, "export")
    Path("new.txt").write_text("\n".join(TEXTS))
    for folder in (stars, "export"):
        model = load(folder)
        assert model.labels == (1, 2, 5)
        rows = model(TEXTS, top_k=1)
        assert [(row["label"], row["top_k"][0]["label"]) for row in rows] == [(1, 1), (2, 2), (5, 5)]
        assert model(TEXTS[0], abstain_below=1)["label"] is None
        assert [json.loads(line)["label"] for line in lasa("predict", folder, "new.txt").out.splitlines()] == [1, 2, 5]
    with serving(model) as port:
        _, rows = call(port, {"inputs": [TEXTS[2], " ", None]})
    assert [(row["label"], bool(row["error"])) for row in rows] == [(5, False), (None, True), (None, True)]


def test_explaining_takes_and_gives_the_label_itself(stars, lasa):
    explanation = load(stars).explain(TEXTS[0], label=1)
    assert explanation.label == load(stars).explain(TEXTS[0]).label == 1
    assert "toward" in explanation.to_html()
    assert lasa("explain", stars, TEXTS[0], "--label", "5", "--format", "text").out.startswith("5: ")


def test_the_stock_pipeline_and_models_saved_before_give_names(stars, tmp_path):
    assert pipeline("text-classification", str(stars))(TEXTS[2])[0]["label"] == "5"
    path = Path(shutil.copytree(stars, tmp_path / "old"), "config.json")
    config = json.loads(path.read_text())
    path.write_text(json.dumps({key: value for key, value in config.items() if key != "integer_labels"}))
    assert load(path.parent)(TEXTS[2])["label"] == "5"
    path.write_text(json.dumps(config | {"id2label": dict(enumerate(STARS)), "label2id": None}))
    assert load(path.parent)(TEXTS[2])["label"] == "good"


@pytest.mark.parametrize(
    ("labels", "form", "expected"),
    [
        ([0, 1], "list", 1),
        ([0.0, 1.0], "frame", 1),
        ([0, 1], "csv", 1),
        ([[0], [0, 2]], "list", [0, 2]),
        (["0", "1"], "list", "1"),
        ([["0"], ["0", "2"]], "frame", ["0", "2"]),
        (["007", "7"], "csv", "7"),
        ([False, True], "list", "true"),
    ],
)
def test_which_labels_are_integers(tmp_path, labels, form, expected):
    rows = [{"text": f"text number {number}", "label": label} for number, label in enumerate(labels * 2)]
    forms = {"list": rows, "frame": pd.DataFrame(rows), "csv": samples.write_csv(tmp_path / "a.csv", rows)}
    data = load_data(forms[form], validation_share="auto")
    assert data.kind.as_given(data.train[1]["label"]) == expected

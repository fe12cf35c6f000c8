"""Every way to predict gives a long text the same answer, or says that it was cut."""

import copy
import json

import pytest
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TextClassificationPipeline, pipeline

from lasa_hf import LaSAError
from lasa_hf.quality.explaining import masking
from lasa_hf.workflows import compare, load, rank_phrases
from tests.processes import WITHOUT_PACKAGE, forked_python
from tests.workflows import samples
from tests.workflows.servers import EXPORT, call, serving
from tests.workflows.test_windowed_texts import filler, with_length

pytestmark = pytest.mark.filterwarnings("ignore:The dictionary covers", "ignore:.*got cut")

ENDING = f"{filler(8)}the film was good as well in york"
RUNNING_ON = f"{filler(14).replace('.', '').replace(chr(10), ' ')}bad city"
TEXTS = [ENDING, "bad city", RUNNING_ON, f"the bad city was in or to.\n{filler(70)}"]
PAIRS = [{"text": "she was", "text_pair": "good"}, {"text": filler(9), "text_pair": filler(90)}]


@pytest.fixture(scope="module", params=["classes", "multi-label", "regression"])
def windowed(request, trained, tmp_path_factory):
    folder = with_length(trained(request.param)[0], tmp_path_factory.mktemp("one") / "model", 30)
    with open(f"{folder}/config.json", "r+") as file:  # The regression model was trained on pairs.
        config = json.load(file)
        del config["training_columns"]
        file.seek(0), file.truncate(), json.dump(config, file)
    return folder


def scores_of(model, text):
    row = model(text, top_k=2) if model.task != "regression" else {"top_k": [model(text)]}
    return pytest.approx({each["label"]: each["score"] for each in row["top_k"]}, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"truncation": True, "padding": True, "batch_size": 3}])
def test_the_pipeline_agrees(windowed, options):
    model, ranked = load(windowed), pipeline("text-classification", windowed)(TEXTS, top_k=None, **options)
    assert [{each["label"]: each["score"] for each in row} for row in ranked] == [scores_of(model, x) for x in TEXTS]
    assert not any("truncated" in each for row in ranked for each in row)


def test_a_pipeline_of_objects_agrees_and_cuts_when_asked(trained, tmp_path):
    folder = with_length(trained("classes")[0], tmp_path / "model", 30)
    parts = {"model": AutoModelForSequenceClassification, "tokenizer": AutoTokenizer}
    parts = {name: auto.from_pretrained(folder) for name, auto in parts.items()}
    ours, stock = copy.copy(pipeline("sentiment-analysis", **parts)), TextClassificationPipeline(**parts)
    assert ours(ENDING)[0]["score"] == pytest.approx(load(folder)(ENDING)["score"])
    assert ours(ENDING, max_length=40, truncation=True) == stock(ENDING, truncation=True) != ours(ENDING)


def test_other_models_get_the_stock_pipeline(encoder_folder):
    assert type(pipeline("text-classification", str(encoder_folder("bert")))) is TextClassificationPipeline


def test_a_checkpoints_own_code_agrees(trained, tmp_path):
    folder = with_length(trained("classes")[0], tmp_path / "model", 30)
    code = "import json, transformers; pipe = transformers.pipeline('text-classification', 'model', "
    code += f"trust_remote_code=True); print(json.dumps(pipe({TEXTS!r}, batch_size=2)))"
    found = json.loads(forked_python("-c", WITHOUT_PACKAGE + code, cwd=tmp_path).stdout)
    assert found == [{"label": x["label"], "score": pytest.approx(x["score"], rel=1e-4)} for x in load(folder)(TEXTS)]


@pytest.mark.parametrize("text", [ENDING, RUNNING_ON])
def test_an_explanation_agrees_and_covers_the_whole_text(windowed, text):
    model = load(windowed)
    explanation = model.explain(text)
    assert explanation.score == pytest.approx(scores_of(model, text).expected[explanation.label], rel=1e-4)
    assert not explanation.truncated
    assert "".join(span.text for span in explanation.spans).replace(" ", "") == "".join(text.split())
    assert all(text[span.start : span.end] == span.text for span in explanation.spans)


def test_an_explanation_finds_the_end_that_decides(trained, tmp_path, monkeypatch):
    model = load(with_length(trained("multi-label")[0], tmp_path / "model", 30))
    assert "good" in max(model.explain(ENDING, label="good").spans, key=lambda span: span.contribution).text
    assert "good" in rank_phrases(model, [ENDING], label="good").toward["good"][0].phrase
    monkeypatch.setattr(masking, "MOST_WINDOWED_PIECES", 60)
    with pytest.raises(LaSAError, match="row 2: Explanations take texts of up to 60 pieces"):
        rank_phrases(model, ["good", ENDING])


def test_a_pair_that_is_cut_says_so_in_its_row(exported, lasa):
    folder, export = exported("regression")
    piped = pipeline("text-classification", folder)(PAIRS, batch_size=2)
    assert ["truncated" in row for row in piped] == [False, True]
    for model in map(load, (folder, export)):
        rows = model(PAIRS)
        assert [row["truncated"] for row in rows] == [False, True]
        assert [row["score"] for row in rows] == pytest.approx([row["score"] for row in piped], rel=1e-4)
        assert "truncated" not in model(PAIRS[:1])[0]
    lines = lasa("predict", export, samples.write_csv("pairs.csv", PAIRS), "--format", "csv").out.splitlines()
    assert [lines[at].rpartition(",")[2] for at in (0, 1, -1)] == ['"truncated"', '"false"', '"true"']


def test_the_server_agrees_or_says_that_it_cut(tmp_path):
    windowed, texts = load(with_length(EXPORT, tmp_path / "export", 30)), ["good", filler(90)]
    with serving(windowed) as port:
        rows = call(port, {"inputs": texts})[1]
    assert rows == [row | {"score": pytest.approx(row["score"])} for row in windowed(texts)]
    with serving() as port:
        assert [row.get("truncated") for row in call(port, {"inputs": texts})[1]] == [None, True]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_comparison_trains_on_windows_unless_it_began_without(encoder_folder, tmp_path):
    rows = [row | {"review": filler(10, n) + row["review"]} for n, row in enumerate(samples.rows("classes", 20))]
    settings = {"arms": ["plain", "lasa"], "seeds": 1, "recipe": "standard", "max_steps": 1, "max_length": 40}
    report = compare(rows, encoder_folder("bert"), tmp_path, bf16=False, **settings)
    assert [run["truncated_rows"] for run in report["runs"]] == [0, 0]

    recipe = json.loads((file := tmp_path / "runs/recipe.json").read_text())
    del recipe["windows"]
    file.write_text(json.dumps(recipe))
    (tmp_path / "runs/lasa.seed-42.json").unlink()
    with pytest.warns(UserWarning, match="began without windows"):
        report = compare(rows, encoder_folder("bert"), tmp_path, bf16=False, **settings)
    assert report["runs"][1]["truncated_rows"] == report["runs"][1]["training_rows"]

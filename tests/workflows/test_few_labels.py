import json
import logging
import random

import pandas as pd
import pytest
import torch
from transformers import AutoTokenizer, Trainer, TrainingArguments, pipeline

from lasa_hf import FewLabels, LaSAError, LaSAForSequenceClassification, LaSATokenizer, explain
from lasa_hf.core.errors_lasa import DivergedError
from lasa_hf.data import load_data
from lasa_hf.data.descriptions import read_descriptions
from lasa_hf.quality import estimating
from lasa_hf.train.calibration import Calibration
from lasa_hf.train.recipes.few_labels import recipe as few_labels
from lasa_hf.workflows import compare, evaluate, predict, train
from tests import tiny
from tests.workflows import samples
from tests.workflows.samples import topics

BRIEF = {"max_steps": 4, "bf16": False, "save_strategy": "no"}


@pytest.fixture(scope="module")
def encoder(steady_base):
    return steady_base().removesuffix("base") + "plain"


@pytest.fixture(autouse=True)
def small_dictionary(monkeypatch):
    monkeypatch.setattr("lasa_hf.LaSATokenizer._default_dictionary", staticmethod(tiny.dictionary))


@pytest.fixture(scope="module")
def few(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "model"
    return folder, train(topics(6), encoder, folder, **BRIEF)


def saved_config(folder):
    return json.loads((folder / "config.json").read_text())


def test_every_row_trains_and_the_scores_are_an_estimate(few):
    folder, report = few
    assert report["settings"]["recipe"] == "few-labels"
    assert report["training"]["rows"] == 18 > report["rows"] > 10  # Some are near-copies.
    low, high = report["estimate"]["interval"]
    assert 0.5 < low < report["metrics"]["accuracy"] <= high <= 1
    assert "These are estimates, by 3-fold cross-validation." in (folder / "README.md").read_text()
    assert evaluate(folder, topics(10, seed=1))["metrics"]["accuracy"] > 0.9


def test_the_checkpoint_needs_format_2_and_a_pipeline_gives_its_scores(few):
    assert saved_config(few[0]).items() >= {"head_type": "mean", "format_version": 2}.items()
    texts = [row["text"] for row in topics(2, seed=1)]
    for ours, theirs in zip(predict(few[0], texts), pipeline("text-classification", str(few[0]))(texts), strict=True):
        assert (ours["label"], ours["score"]) == (theirs["label"], pytest.approx(theirs["score"], abs=1e-5))


def test_the_mean_head_is_explained(few):
    model, tokenizer = (kind.from_pretrained(few[0]) for kind in (LaSAForSequenceClassification, AutoTokenizer))
    spans = explain(model, tokenizer, "she york york").spans
    assert max(spans, key=lambda span: span.contribution).text == "york"


def test_an_estimate_comes_from_rows_that_the_model_did_not_see(encoder, tmp_path, monkeypatch):
    generator = random.Random(0)
    rows = [{"text": " ".join(generator.sample("abcdefghijklmnopqrstuvwxyz", 4)), "label": n % 4} for n in range(24)]
    settings = BRIEF | {"max_steps": 60, "learning_rate": 0.01}
    for name, many in (("tuned", 20), ("frozen", 2)):
        monkeypatch.setattr(few_labels, "MANY_LABELS", many)
        # A row's copy would give its label away.
        report = train(rows * 2, encoder, tmp_path / name, **settings)
        assert report["metrics"]["accuracy"] < 0.6 < 0.9 < evaluate(tmp_path / name, rows)["metrics"]["accuracy"]
        assert ("frozen" in report["estimate"]["method"]) == (name == "frozen")


def test_a_model_that_learned_nothing_is_warned_of(encoder, tmp_path):
    rows = [{"text": f"{n}", "label": "rare" if n % 7 == 0 else "common"} for n in range(28)]
    with pytest.warns(UserWarning, match="no better than always giving the most frequent answer"):
        train(rows, encoder, tmp_path, **BRIEF)


@pytest.mark.parametrize(
    ("reading", "arguments"),
    [
        ({}, {}),
        ({"validation_share": 0.2}, {}),
        ({"validation_share": "auto", "validation": topics(2, seed=1)}, {}),
        ({"validation_share": "auto"}, {"eval_strategy": "epoch"}),
        ({"validation_share": "auto"}, {"recipe": "standard"}),
    ],
)
def test_held_out_rows_are_honoured(encoder, tmp_path, reading, arguments):
    report = train(load_data(topics(10), **reading), encoder, tmp_path, **BRIEF, **arguments)
    assert "estimate" not in report
    assert (report["rows"], report["training"]["rows"]) == (6, 30 if "validation" in reading else 24)


@pytest.mark.parametrize("task", ["regression", "tagging", "pairs"])
def test_other_tasks_fall_back(encoder, tmp_path, task):
    rows = [row | {"text_pair": "good"} for row in topics(5)] if task == "pairs" else samples.rows(task, 20)
    data = load_data(rows, task=task) if task == "tagging" else rows
    with pytest.warns(UserWarning, match="falls back"):
        report = train(data, encoder, tmp_path, recipe="few-labels", **BRIEF)
    assert report["settings"]["recipe"] != "few-labels"
    assert saved_config(tmp_path)["format_version"] == 1
    assert "use_mean" not in saved_config(tmp_path)


def test_many_rows_get_the_standard_recipe_with_calibrated_scores(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(few_labels, "FEW_ROWS", 10)
    monkeypatch.setattr(few_labels, "FEW_ROWS_A_LABEL", 2)

    def scores(name, **options):
        report = train(
            topics(20), encoder, tmp_path / name, **BRIEF | {"max_steps": 20, "learning_rate": 0.01}, **options
        )
        assert report["settings"]["recipe"] == "standard"
        return evaluate(tmp_path / name, topics(20, seed=1))

    auto = scores("auto")
    assert scores("named", recipe="standard") == auto
    monkeypatch.setattr(Calibration, "fold_into", lambda *_: None)
    raw = scores("raw")
    assert auto["classes"] == raw["classes"]
    assert auto["calibration_error"] < raw["calibration_error"]


@pytest.mark.parametrize(
    "option",
    [{"lora_rank": 2, "recipe": "few-labels"}, {"freeze_encoder": True}, {"variant": {"head_type": "cnn-max"}}],
)
def test_it_goes_with_other_options(encoder, tmp_path, option):
    data = load_data(topics(6), validation=topics(6, seed=1))
    report = train(data, encoder, tmp_path, **BRIEF, **option)
    assert report["metrics"]["accuracy"] > 0.9
    assert saved_config(tmp_path)["head_type"] == option.get("variant", {}).get("head_type", "mean")
    if "lora_rank" in option:
        adapter = evaluate(tmp_path / "adapter", data.scored)
        assert adapter["calibration_error"] == pytest.approx(report["calibration_error"], abs=1e-4)


def test_a_comparison_sets_the_mean_alone_against_the_span_head(encoder, tmp_path):
    plain, spans = compare(topics(10), encoder, tmp_path, arms=["plain", "lasa"], seeds=1, **BRIEF)["runs"]
    assert plain["metrics"]["accuracy"] == spans["metrics"]["accuracy"] == 1
    assert plain["parameters"] < spans["parameters"]


def test_a_rare_class_is_still_found(encoder, tmp_path):
    data = load_data(topics(60, ["film", "york"]) + topics(3, ["good"]), validation=topics(4, seed=2))
    train(data, encoder, tmp_path, **BRIEF | {"max_steps": 20})
    assert evaluate(tmp_path, topics(10, seed=1))["classes"]["good"]["recall"] > 0.8


def test_several_labels_get_thresholds(encoder, tmp_path):
    train(samples.rows("multi-label", 60), encoder, tmp_path, **BRIEF | {"max_steps": 20, "learning_rate": 3e-3})
    assert evaluate(tmp_path, samples.rows("multi-label", 100))["metrics"]["macro_f1"] > 0.75


@pytest.mark.parametrize("names", [["0", "1", "2"], ["LABEL_0", "LABEL_1", "LABEL_2"], ["york", "good", "film"]])
def test_unhelpful_and_misleading_names_are_left_out(encoder, tmp_path, caplog, names):
    rename = dict(zip(["film", "york", "good"], names, strict=True))
    rows = [row | {"label": rename[row["label"]]} for row in topics(4)]
    with caplog.at_level(logging.INFO, "lasa_hf"):
        train(load_data(rows, validation=rows[:3], task="classes"), encoder, tmp_path, **BRIEF)
    assert "names say nothing of their rows" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "label,description\n1,film film\n2,york york\n3,good good\n"),
        ("labels.json", '{"1": "film film", "2": ["york", "york york"], "3": "good good"}'),
        ("labels.jsonl", "".join(f'{{"name": {n}, "text": "{w}"}}\n' for n, w in enumerate(samples.TOPICS, 1))),
    ],
)
def test_descriptions_alone_give_a_model(lasa, encoder, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    report = json.loads(lasa("train", "--descriptions", name, "--model", encoder, "--output", "out").out)
    assert (report["rows"], report["estimate"], report["metrics"]["accuracy"]) == (0, None, None)
    assert [row["label"] for row in predict("out", ["the york york", "good good or", "film in film"])] == [*"231"]


def test_a_described_label_needs_no_rows(encoder, tmp_path):
    with pytest.warns(UserWarning, match="No row has the described 'praise'"):
        train(
            load_data(topics(5, ["film", "york"])),
            encoder,
            tmp_path,
            descriptions={"praise": "good good good in"},
            **BRIEF,
        )
    assert next(iter(predict(tmp_path, ["good good as good"])))["label"] == "praise"


def test_one_row_a_label_is_enough(encoder, tmp_path):
    with pytest.warns(UserWarning, match="single row"):
        assert train(topics(1), encoder, tmp_path, **BRIEF)["estimate"] is None
    assert evaluate(tmp_path, topics(10, seed=1))["metrics"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (None, {}, "nothing to learn from"),
        (None, {"descriptions": {"a": "film"}}, "two labels or more"),
        (topics(4, ["film"]), {}, "two labels or more"),
        (topics(4), {"descriptions": {"film": 3}}, "a text or a list of texts"),
        (topics(4), {"descriptions": [{"a": "film", "b": "x"}]}, "the columns 'label' and 'description'"),
        (topics(4), {"descriptions": {"film": "a film"}, "recipe": "standard"}, "under few-labels"),
        (topics(4), {"keep_labels": True}, "`keep_labels` needs a `model` that was trained"),
    ],
)
def test_refusals(encoder, tmp_path, data, options, message):
    with pytest.raises(LaSAError, match=message):
        train(data, encoder, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_has_a_default_model_and_says_what_it_picks(lasa, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("lasa_hf.train.default_encoder.DEFAULT_ENCODER", encoder)
    (tmp_path / "rows.json").write_text(json.dumps(topics(4)))
    assert "Recipe: few-labels, for 12 rows and 3 labels" in lasa("train", "rows.json", "--dry-run").out
    assert "Estimated accuracy" in lasa("train", "rows.json", "--output", "out", "--set", "max_steps=2").err


def test_ones_own_trainer(encoder, tmp_path):
    settings = {"head_type": "mean", "id2label": dict(enumerate(samples.TOPICS))}
    model = LaSAForSequenceClassification.from_encoder_pretrained(encoder, **settings)
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder)
    (texts, labels), (others, answers) = (zip(*map(dict.values, topics(5, seed=n)), strict=True) for n in (0, 1))
    batch = tokenizer(list(others), padding=True, return_tensors="pt")
    batch["labels"] = torch.tensor([samples.TOPICS.index(name) for name in answers])
    recipe = FewLabels(model, tokenizer, texts, labels)
    assert len(recipe.dataset) == 15 + 3
    assert model(**batch).logits.argmax(1).equal(batch["labels"])

    losses = [model(**batch).loss]
    args = TrainingArguments(str(tmp_path), **recipe.arguments, save_strategy="no", use_cpu=True)
    optimizers = (recipe.optimizer(), None)
    Trainer(model, args, train_dataset=recipe.dataset, processing_class=tokenizer, optimizers=optimizers).train()
    losses.append(model.eval()(**batch).loss)
    recipe.finish(others, batch["labels"].tolist())
    assert losses[0] > losses[1] > model(**batch).loss
    with pytest.raises(LaSAError, match="`id2label` lacks 'other'"):
        FewLabels(model, tokenizer, ["good"], ["other"])


@pytest.mark.parametrize(("count", "epochs"), [(1, 60), (16, 15), (80, 5)])
def test_few_classes_get_sixty_small_steps_and_each_name_once(encoder, count, epochs):
    recipe = own_recipe(encoder, *zip(*map(dict.values, topics(count)), strict=True))
    assert len(recipe.dataset) == 3 * (count + 1)
    assert (recipe.arguments["num_train_epochs"], recipe.arguments["learning_rate"]) == (epochs, 6e-5)


def test_one_row_of_many_labels_has_to_be_asked_for(encoder, tmp_path):
    rows = [{"text": f"film {n}", "label": f"topic {n}"} for n in range(12)]
    with pytest.raises(LaSAError, match="one row a label with `recipe='few-labels'`"):
        train(rows, encoder, tmp_path, **BRIEF)
    assert train(rows, encoder, tmp_path, recipe="few-labels", **BRIEF)["training"]["rows"] == 12


@pytest.mark.parametrize(
    "given",
    [
        {"film": ["a film", "a movie"], "york": None},
        pd.Series(["a film", "a movie", float("nan")], index=["film", "film", "york"]),
        pd.Series({"film": ["a film", "a movie"], "york": ""}),
        pd.DataFrame({"Label": ["film", None, "york"], "Description": [["a film", "a movie"], None, None]}),
    ],
)
def test_descriptions_in_a_notebook(given):
    assert read_descriptions(given) == {"film": ["a film", "a movie"], "york": []}


def test_a_description_finds_its_label_in_another_case(encoder, tmp_path):
    with pytest.warns(UserWarning, match="read the labels 'Film' as 'film'"):
        train(load_data(topics(4)), encoder, tmp_path, descriptions={"Film": "a film"}, **BRIEF)
    assert list(saved_config(tmp_path)["label2id"]) == sorted(samples.TOPICS)


def test_reading_flags_reach_the_rows_that_score_descriptions(lasa, encoder, tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps({name: f"{name} {name}" for name in samples.TOPICS}))
    samples.write_csv(
        "rows.csv", [{"text": "in", "label": "x", "a": t, "b": n} for t, n in map(dict.values, topics(2))]
    )
    command = ["train", "--descriptions", "labels.json", "--model", encoder, "--output", "out"]
    assert "labels of single texts" in lasa(*command, "--task", "regression", status=1).err
    report = json.loads(lasa(*command, "--validation", "rows.csv", "--text", "a", "--label", "b").out)
    assert report["metrics"]["accuracy"] == 1


def test_a_fold_that_fails_does_not_cost_the_model(encoder, tmp_path, monkeypatch):
    def diverge(*_, **__):
        raise DivergedError("Training diverged.")

    monkeypatch.setattr(estimating, "fit", diverge)
    with pytest.warns(UserWarning, match="cross-validation is left out. Training diverged"):
        assert train(topics(4), encoder, tmp_path, **BRIEF)["estimate"] is None
    assert evaluate(tmp_path, topics(4, seed=1))["metrics"]["accuracy"] > 0.8


def own_recipe(encoder, texts, labels, **settings):
    settings |= {"head_type": "mean", "id2label": dict(enumerate(samples.TOPICS))}
    model = LaSAForSequenceClassification.from_encoder_pretrained(encoder, **settings)
    return FewLabels(model, LaSATokenizer.from_encoder_pretrained(encoder), texts, labels)


@pytest.mark.parametrize(
    "labels", [[["good"], ["film"]], [[2], [0]], [2, 0], [[0, 0, 1], [1, 0, 0]], torch.eye(3)[[2, 0]], [2.0, 0.0]]
)
def test_ones_own_trainer_reads_labels_as_transformers_has_them(encoder, labels):
    texts = pd.Series(["good", "film"], index=[7, 3])
    assert own_recipe(encoder, texts, labels, problem_type="multi_label_classification").dataset[:2]["labels"] == [
        [0, 0, 1],
        [1, 0, 0],
    ]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["good", None], [0, 1], "`texts`, row 2: expected a text, not None"),
        (["good", "film"], pd.Series([0, None]), "`labels`, row 2: expected one label, not nan"),
        (["good", "film"], [[0, 1], 1], "`labels`, row 1: expected one label"),
    ],
)
def test_ones_own_trainer_names_the_row_that_it_cannot_use(encoder, texts, labels, message):
    with pytest.raises(LaSAError, match=message):
        own_recipe(encoder, texts, labels)

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from lasa_hf import LaSAError
from lasa_hf.data import load_data
from lasa_hf.predict import loading
from lasa_hf.workflows import evaluate, predict, train
from tests.workflows import samples
from tests.workflows.samples import topics, write_csv

BRIEF = {"bf16": False, "save_strategy": "no"}
OLD = ["york", "film", "city"]
OUTPUT = "classifier.sequence_output."


@pytest.fixture(scope="module", params=["few-labels", "standard"])
def first(request, steady_base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / "model"
    data = load_data(topics(12, OLD), validation=topics(4, OLD, seed=2))
    settings = {"max_steps": 60, "learning_rate": 5e-3} if request.param == "standard" else {"max_steps": 5}
    train(data, steady_base(), folder, recipe=request.param, **settings, **BRIEF)
    assert evaluate(folder, topics(10, OLD, seed=1))["metrics"]["accuracy"] == 1
    return folder


def recalls(model):
    return {name: row["recall"] for name, row in evaluate(model, topics(10, [*OLD, "bad"], seed=1))["classes"].items()}


def old_weights(folder):
    """Without what the labels share, which changes no score."""
    weights = load_file(folder / "model.safetensors")
    return weights | {name: each[:3] - each[:3].mean(0) for name, each in weights.items() if name.startswith(OUTPUT)}


def test_a_file_of_the_new_label_alone_changes_no_old_weight(first, tmp_path):
    report = train(topics(4, ["bad"]), first, tmp_path, **BRIEF)
    assert report["settings"]["recipe"] == "training-on"
    torch.testing.assert_close(old_weights(tmp_path), old_weights(first))
    assert list(found := recalls(tmp_path)) == [*sorted(OLD), "bad"]
    assert found["bad"] >= 0.8
    assert sum(found[name] for name in OLD) >= 3 * 0.85


def test_a_few_rows_of_each_label_keep_the_old_and_teach_the_new(first, tmp_path):
    train(load_data(topics(5, [*OLD, "bad"])), first, tmp_path, **BRIEF)
    assert min(recalls(tmp_path).values()) >= 0.9


def test_a_label_without_rows_keeps_its_weights_while_the_others_train(first, tmp_path, monkeypatch):
    monkeypatch.setattr("lasa_hf.workflows.training.add_none", lambda run: None)
    train(load_data(topics(6, OLD[:2])), first, tmp_path, **BRIEF)
    before, after = (load_file(folder / "model.safetensors") for folder in (first, tmp_path))
    for part in ("weight", "bias"):
        torch.testing.assert_close(after[OUTPUT + part][0], before[OUTPUT + part][0], atol=1e-5, rtol=0)
    assert not torch.equal(after[OUTPUT + "weight"][1], before[OUTPUT + "weight"][1])


@pytest.mark.parametrize(
    ("new", "options", "count"),
    [
        (3, {"keep_labels": False}, 3),
        (3, {"keep_labels": True}, 6),
        (2, {}, 5),
        (2, {"keep_labels": False}, 2),
        (2, {"recipe": "standard"}, 5),
    ],
)
def test_labels_with_none_in_common(first, tmp_path, new, options, count):
    data = load_data(topics(4, ["bad", "good", "new"][:new]))
    train(data, first, tmp_path, max_steps=1, **options, **BRIEF)
    assert len(load_file(tmp_path / "model.safetensors")[OUTPUT + "bias"]) == count


@pytest.mark.filterwarnings("error:.*labels that training lacks")
def test_held_out_rows_may_have_the_old_labels_and_the_windows_stay(first, tmp_path):
    rows = [row | {"text": row["text"] * 2} for row in topics(4, ["bad"])]
    report = train(
        load_data(rows, validation=topics(5, OLD, seed=1), validation_share="auto"), first, tmp_path, **BRIEF
    )
    assert report["metrics"]["accuracy"] > 0.7
    before = json.loads((first / "training.json").read_text())["settings"].get("window_length")
    assert before in (None, report["settings"]["window_length"])


def test_one_old_label_alone_is_refused(first, tmp_path):
    with pytest.raises(LaSAError, match="add rows of those that it is mistaken for"):
        train(topics(4, ["film"]), first, tmp_path)


def test_a_multi_label_model_takes_a_file_of_one_label(trained, tmp_path):
    model, rows = trained("multi-label")[0], samples.rows("multi-label", 20)
    train(topics(4, ["new"]), model, tmp_path, **BRIEF)
    for before, after in zip(predict(model, rows), predict(tmp_path, rows), strict=True):
        assert before["label"] == [name for name in after["label"] if name != "new"]
    assert all("new" in row["label"] for row in predict(tmp_path, topics(5, ["new"], seed=1)))


def test_old_labels_are_known_in_another_case(first, tmp_path):
    rows = [row | {"label": row["label"].title()} for row in topics(8, [*OLD, "bad"], seed=1)]
    with pytest.warns(UserWarning, match="read the labels 'City', 'Film', 'York' as 'city', 'film', 'york'"):
        report = train(load_data(rows), first, tmp_path, **BRIEF)
    assert list(report["classes"]) == [*sorted(OLD), "Bad"]
    assert report["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("more", "options"),
    [({"label": OLD[:2]}, {}), ({"text_pair": "good"}, {}), ({}, {"variant": {"head_type": "cnn-max"}})],
)
def test_no_output_layer_is_replaced_silently(first, tmp_path, more, options):
    data = load_data([row | more for row in topics(4, OLD)])
    with pytest.raises(LaSAError, match="To replace them, pass `keep_labels=False`"):
        train(data, first, tmp_path, max_steps=1, **options, **BRIEF)


def test_old_labels_are_not_dropped_on_a_guess(first, lasa):
    data = write_csv("other.csv", topics(4, ["bad", "good", "new"]))
    refusal = lasa("train", data, "--model", first, "--output", "out", status=1).err
    assert "Pass --keep-labels to add them to its own, or --no-keep-labels to replace those." in refusal


@pytest.mark.parametrize("labels", [[], ["good"], ["good", "city"]])
def test_one_old_answer_alone_is_refused_for_several_labels_too(trained, tmp_path, labels):
    rows = [{"text": text, "labels": labels} for text in ("good", "bad")]
    with pytest.raises(LaSAError, match="add rows of those that it is mistaken for"):
        train(load_data(rows, task="multi-label", validation_share="auto"), trained("multi-label")[0], tmp_path)


def test_a_dry_run_asks_the_hub_for_labels_only_if_it_needs_them(first, lasa, monkeypatch):
    config, asked = loading.load_config(first), []

    def load_config(name, local_files_only, **_):
        if local_files_only:
            raise OSError
        asked.append(name)
        return config

    monkeypatch.setattr(loading, "load_config", load_config)
    lasa("train", samples.write_csv("all.csv", topics(4)), "--model", "org/unread", "--dry-run")
    printed = lasa("train", samples.write_csv("new.csv", topics(4, ["bad"])), "--model", "org/read", "--dry-run").out
    assert "keeping 3 labels and adding 'bad'" in printed
    assert asked == ["org/read"]


def test_training_on_does_not_undo_the_thresholds(steady_base, tmp_path):
    data, results = load_data(samples.rows("multi-label", 40)), []
    train(data, steady_base(), tmp_path / "first", max_steps=2, **BRIEF)
    file = tmp_path / "first" / "model.safetensors"
    for lowered in (0, 2):
        weights = {name: each.clone() for name, each in load_file(file).items()}
        weights[OUTPUT + "bias"] += lowered
        save_file(weights, file, {"format": "pt"})
        train(data, file.parent, tmp_path / str(lowered), learning_rate=1e-3, **BRIEF)
        results.append(load_file(tmp_path / str(lowered) / "model.safetensors"))
    for part, difference in (("weight", 0), ("bias", 2)):
        torch.testing.assert_close(
            results[1][OUTPUT + part], results[0][OUTPUT + part] + difference, atol=1e-3, rtol=0
        )

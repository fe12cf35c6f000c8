import json
import re
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from huggingface_hub import ModelCard
from transformers import AutoConfig, AutoTokenizer

from lasa_hf import PhraseDictionary
from lasa_hf.data import load_data
from lasa_hf.tasks import Classes
from lasa_hf.train.arguments import training_arguments
from lasa_hf.train.dictionaries import coverage
from lasa_hf.train.options import Options
from lasa_hf.train.recipes.standard import Standard
from lasa_hf.workflows import evaluate, predict, train, training
from tests import tiny
from tests.processes import ROOT
from tests.workflows import samples

TASKS = {
    "classes": "accuracy",
    "multi-label": "micro_f1",
    "regression": "pearson",
    "tagging": "entity_f1",
    "entities": "entity_f1",
}
BRIEF = {"max_steps": 2, "bf16": False}
RECIPE = {"batch_size": 16, "num_train_epochs": 1}
UNCHANGED = {"max_steps": 1, "learning_rate": 1e-9, "bf16": False}


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_learnt_and_evaluate_repeats_the_scores(trained, task):
    folder, report = trained(task)
    assert (report["task"], report["rows"]) == (task, 16)
    assert evaluate(folder, samples.rows(task, seed=1))["metrics"][TASKS[task]] > 0.9
    assert evaluate(folder, load_data(samples.rows(task)).validation)["metrics"] == pytest.approx(report["metrics"])
    assert json.loads(Path(folder, "training.json").read_text()) == report


def test_regression_answers_in_the_datas_own_units(trained):
    assert trained("regression")[1]["metrics"]["rmse"] < 300


def test_the_checkpoint_has_label_names_its_length_and_no_pickle(trained):
    folder, _ = trained("classes")
    assert AutoConfig.from_pretrained(folder).id2label == {0: "disliked", 1: "liked"}
    assert AutoTokenizer.from_pretrained(folder).model_max_length == 40
    assert {path.suffix for path in Path(folder).iterdir()} == {".json", ".py", ".safetensors", ".gz", ".md"}


@pytest.mark.parametrize("task", TASKS)
def test_the_card_has_the_scores_and_a_snippet_that_runs(trained, task, capsys, monkeypatch):
    folder, report = trained(task)
    monkeypatch.chdir(Path(folder).parent)
    card = ModelCard.load(Path(folder, "README.md"))
    listed = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert listed == pytest.approx(report["metrics"], abs=1e-4)
    assert card.data.base_model is None
    assert card.data.pipeline_tag in ("text-classification", "token-classification")
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL).group(1), {})
    assert "'score'" in capsys.readouterr().out


def test_users_text_stays_text_in_the_card(tmp_path, encoder_folder):
    hostile = "<script>|`x`\n# [a](b)"
    rows = [row | {"verdict": row["verdict"].replace("disliked", hostile)} for row in samples.rows("classes")]
    dictionary = PhraseDictionary(tiny.PHRASES, license="<b>Terms</b>")
    train(load_data(rows, task="classes"), encoder_folder(), tmp_path, dictionary=dictionary, **BRIEF)
    text = (tmp_path / "README.md").read_text()
    assert r"| `` <script>\|`x`\n# [a](b) `` |" in text
    assert "| `<b>Terms</b>` |" in text
    assert encoder_folder() not in text


@pytest.mark.parametrize("task", TASKS)
def test_training_goes_on_from_a_trained_model(trained, task, tmp_path, caplog):
    folder, before = trained(task)
    with caplog.at_level("INFO", "lasa_hf"):
        after = train(load_data(samples.rows(task)), folder, tmp_path, load_best_model_at_end=True, **UNCHANGED)
    assert after["metrics"] == pytest.approx(before["metrics"], rel=1e-3)
    # The Trainer's own evaluation, before the model was saved.
    for name, value in after["metrics"].items():
        assert float(re.search(rf"eval_{name} ([\d.e+]+)", caplog.text).group(1)) == pytest.approx(value, rel=2e-3)


def test_other_labels_get_a_new_output_layer(trained, tmp_path):
    rows = [row | {"verdict": row["verdict"].upper()} for row in samples.rows("classes")]
    train(rows, trained("classes")[0], tmp_path, recipe="standard", keep_labels=False, **UNCHANGED)
    before, after = (min(row["score"] for row in predict(model, rows)) for model in (trained("classes")[0], tmp_path))
    assert after < 0.8 < before


def test_truncated_rows_are_counted(tmp_path, steady_base):
    rows = [{"text": "good " * length, "text_pair": "bad", "label": length % 2} for length in (3, 4, 5, 6, 7)]
    data = load_data(rows, validation=[{"text": "bad", "text_pair": "bad", "label": 0}])
    with pytest.warns(UserWarning, match="3 of 5 training rows are truncated to 8 tokens"):
        report = train(data, steady_base(), tmp_path, max_length=8, **BRIEF)
    assert report["training"]["truncated_rows"] == 3


def test_the_dictionary_is_extended_from_the_training_split_alone(tmp_path, steady_base):
    rows = [{"text": f"{phrase}, {n}", "label": n % 2} for n, phrase in enumerate(["top up"] * 4 + ["my card"] * 3)]
    data = load_data(rows, validation=[{"text": "held out, " * 6, "label": 0}])
    report = train(data, steady_base(), tmp_path, extend_dictionary=1, **BRIEF)
    assert set(AutoTokenizer.from_pretrained(tmp_path).dictionary) == {*tiny.dictionary(), "top up"}
    assert coverage(tiny.dictionary(), data.train) == 0
    assert report["training"]["coverage"] == pytest.approx(8 / 21)


@pytest.mark.parametrize(
    ("reviews", "flags", "warned"),
    [("german_reviews", [], True), ("german_reviews", ["--extend-dictionary"], False), ("reviews", [], False)],
)
def test_a_dictionary_that_finds_almost_nothing_is_warned_of(lasa, encoder_folder, reviews, flags, warned):
    data = ROOT / "examples" / f"{reviews}.csv"
    printed = lasa(
        "train", data, "--model", encoder_folder(), "--output", "out", "--set=max_steps=1", "--recipe=standard", *flags
    )
    assert ("warning: The dictionary covers only" in printed.err) == warned


def test_defaults_follow_the_data_and_the_encoder():
    def recipe(rows, width):
        settings = Standard(Classes(), Options()).schedule(rows, width)
        return settings["num_train_epochs"], settings["batch_size"], settings["learning_rate"]

    assert [recipe(240, 384), recipe(50_000, 768), recipe(800, 1024)] == [(10, 16, 1e-4), (3, 32, 3e-5), (4, 16, 1e-5)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learnig_rate": 1}, "no field 'learnig_rate'. Similar: 'learning_rate'"),
        ({"learning_rate": "fast"}, "has to be a number"),
        ({"bf16": "no"}, "true or false"),
        ({"num_train_epochs": 0}, "above 0"),
        ({"output_dir": "elsewhere"}, "`output`"),
        ({"max_length": 97}, "from 8 to 96"),
        ({"metric_for_best_model": "f2"}, "one of loss, accuracy"),
        ({"batch_size": 0}, "at least 1"),
        ({"lr_scheduler_type": "wavy"}, "wavy"),
    ],
)
def test_bad_settings_leave_nothing_behind(tmp_path, steady_base, settings, message):
    with pytest.raises(ValueError, match=message):
        train(samples.rows("classes"), steady_base(), tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(trained, tmp_path, steady_base):
    shutil.copytree(trained("classes")[0], tmp_path / "model")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "README.md").write_text("Mine")
    for output, message in (("model", "finished model"), ("notes", "other files"), ("notes/README.md", "is a file")):
        with pytest.raises(FileExistsError, match=message):
            train(samples.rows("classes"), steady_base(), tmp_path / output, resume=True, **BRIEF)
    with FileLock(tmp_path / "busy" / "unfinished" / "lock"), pytest.raises(FileExistsError, match="Another run"):
        train(samples.rows("classes"), steady_base(), tmp_path / "busy", **BRIEF)


def test_a_run_that_failed_late_resumes_only_as_it_began(tmp_path, steady_base, monkeypatch):
    rows, base = samples.rows("regression"), steady_base()
    expected = train(rows, base, tmp_path / "whole", **BRIEF)
    with monkeypatch.context() as patch:
        patch.setattr(training, "model_card", None)
        with pytest.raises(TypeError):
            train(rows, base, tmp_path / "out", **BRIEF)
    cut_off = tmp_path / "out" / "unfinished" / "checkpoint-9"
    cut_off.mkdir()
    (cut_off / "trainer_state.json").write_text('{"global_step": 9, "ep')

    with pytest.raises(ValueError, match="not finished"):
        evaluate(tmp_path / "out", rows)
    with pytest.raises(FileExistsError, match="`resume`"):
        train(rows, base, tmp_path / "out", **BRIEF)
    with pytest.raises(ValueError, match="other settings: data, learning_rate"):
        train(rows[1:], base, tmp_path / "out", resume=True, learning_rate=0.5, **BRIEF)
    assert train(rows, base, tmp_path / "out", resume=True, **BRIEF)["metrics"] == pytest.approx(expected["metrics"])


def test_the_best_model_by_rmse_is_that_of_the_lowest(tmp_path):
    settings = {"load_best_model_at_end": True, "metric_for_best_model": "rmse"}
    assert training_arguments(tmp_path, 100, RECIPE, None, settings)[0].greater_is_better is False
    assert training_arguments(tmp_path, 100, RECIPE, None, settings | {"metric_for_best_model": "f1"})[
        0
    ].greater_is_better


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("regression", {"label_smoothing_factor": 0.1}),
        ("classes", {"dataloader_drop_last": True, "load_best_model_at_end": True}),
        ("tagging", {"eval_do_concat_batches": False, "eval_strategy": "epoch"}),
    ],
)
def test_settings_that_would_fail_midway_are_refused(tmp_path, steady_base, task, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        train(samples.rows(task), steady_base(), tmp_path, **settings)


def test_init_fills_the_folder_that_one_is_in(lasa, encoder_folder):
    lasa("init", encoder_folder(), ".")
    assert Path("config.json").exists()
    assert not list(Path().glob(".*"))


def test_init_names_damaged_weights(lasa, encoder_folder):
    shutil.copytree(encoder_folder(), "cut")
    Path("cut/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    assert "The weights in cut are cut off or damaged" in lasa("init", "cut", "out", status=1).err

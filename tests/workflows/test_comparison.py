import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock

from lasa_hf.data import load_data
from lasa_hf.data.splitting import sample_shots
from lasa_hf.quality.comparing import runs
from lasa_hf.train.calibration import Calibration
from lasa_hf.train.stand_ins import SkippingEncoder
from lasa_hf.workflows import compare, train
from tests import tiny
from tests.workflows import samples

BRIEF = {"max_steps": 4, "learning_rate": 0.01, "bf16": False, "seeds": 2, "dictionary": tiny.dictionary()}


@pytest.fixture
def encoder(steady_base):
    return Path(steady_base()).with_name("plain")


def test_the_command_trains_three_arms_alike_and_reports(lasa, encoder, monkeypatch):
    data = samples.write_csv("<b>&.csv", samples.rows("classes"))
    command = ["compare", data, "--model", encoder, "--seeds=2", "--set=max_steps=5"]
    report = json.loads(lasa(*command).out)
    assert [(arm["name"], len(arm["scores"])) for arm in report["arms"]] == [
        ("plain", 2),
        ("no-segmentation", 2),
        ("lasa", 2),
    ]
    assert [run["recipe"] for run in report["runs"]] == [run["recipe"] for run in report["runs"][:2]] * 3
    assert [run["recipe"]["seed"] for run in report["runs"][:2]] == [42, 43]
    plain, unsegmented, segmented = report["arms"]
    assert plain["parameters"] < segmented["parameters"] == unsegmented["parameters"]
    assert (plain["mean_spans"], unsegmented["mean_spans"]) == (None, 8)
    assert segmented["mean_spans"] < 8
    assert [len(each["mcnemar"]) for each in report["differences"]] == [2, 2, 2]

    assert json.loads(Path("comparison-<b>&/comparison.json").read_text()) == report
    page = Path("comparison-<b>&/report.html").read_text(encoding="utf-8")
    assert (page.count("<circle"), "&lt;b&gt;&amp;.csv" in page) == (6 + 3, True)
    assert not any(text in page for text in ("<b>", "<script", "://"))
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    printed = lasa(*command)
    assert "6 of 6 runs are in" in printed.err
    assert "lasa − plain" in printed.out
    assert report["verdict"] in " ".join(printed.out.split())


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression", "tagging"])
@pytest.mark.one_version
def test_an_arm_scores_what_train_scores(encoder, tmp_path, monkeypatch, task):
    data, settings = load_data(samples.rows(task)), {**BRIEF, "max_steps": 12, "seeds": 1}
    monkeypatch.setattr(Calibration, "fold_into", lambda *_: None)  # A comparison fits no thresholds.
    report = compare(data, encoder, tmp_path / "compared", arms=["plain", "lasa"], **settings)
    del settings["seeds"]
    expected = train(data, encoder, tmp_path / "trained", **settings)["metrics"]
    assert report["runs"][1]["metrics"] == pytest.approx(expected, abs=1e-4, rel=1e-4)
    assert report["arms"][1]["mean"] == pytest.approx(next(iter(expected.values())), abs=1e-4)
    assert report["differences"][0]["interval"] is None


@pytest.mark.one_version
def test_a_restart_goes_on_and_gives_the_same_scores(encoder, tmp_path, monkeypatch):
    run, started = runs.Runner.run, []

    def run_three(self, arm, seed):
        started.append((arm.name, seed))
        if len(started) == 4:
            raise KeyboardInterrupt
        return run(self, arm, seed)

    def scores(name, **settings):
        report = compare(samples.rows("regression"), encoder, tmp_path / name, **BRIEF | settings)
        return [arm["scores"] for arm in report["arms"]], report["differences"]

    expected = scores("whole")
    monkeypatch.setattr(runs.Runner, "run", run_three)
    with pytest.raises(KeyboardInterrupt):
        scores("stopped")
    assert scores("stopped") == expected
    assert started[4:] == [("plain", 43), ("no-segmentation", 43), ("lasa", 43)]
    scores("stopped", arms=["lasa", "random"])
    assert started[7:] == [("random", 42), ("random", 43)]

    with pytest.raises(ValueError, match="other settings: max_steps"):
        scores("stopped", max_steps=5)
    with pytest.raises(ValueError, match="other settings: max_spans"):
        scores("stopped", arms=["plain", {"name": "lasa", "max_spans": 2}])
    with FileLock(tmp_path / "stopped/runs/lock"), pytest.raises(FileExistsError, match="Another comparison"):
        scores("stopped")
    (tmp_path / "stopped/runs/lasa.seed-42.json").write_text('{"arm": ')
    with pytest.raises(ValueError, match=r"lasa\.seed-42\.json is damaged"):
        scores("stopped")


def test_another_model_of_the_same_name_does_not_get_the_saved_runs(tmp_path):
    first, second = (tiny.save_encoder(name, tmp_path / name / "final") for name in ("bert", "roberta"))
    settings = BRIEF | {"seeds": 1, "neftune_noise_alpha": 5.0}
    compare(samples.rows("classes"), first, tmp_path / "out", **settings)
    with pytest.raises(ValueError, match=r"other settings: .*the model's weights"):
        compare(samples.rows("classes"), second, tmp_path / "out", **settings)


def test_a_few_shots_get_enough_steps_and_too_many_a_warning(encoder, tmp_path):
    settings = {"arms": ["plain", "lasa"], "seeds": 1, "freeze_encoder": True, "bf16": False, "recipe": "standard"}
    with pytest.warns(UserWarning, match="fewer than 8 training rows for 'disliked', 'liked'"):
        report = compare(samples.rows("classes", 16), encoder, tmp_path, shots=8, **settings)
    assert report["runs"][0]["recipe"]["num_train_epochs"] == 200


def test_frozen_arms_share_one_reading_of_each_text(encoder, tmp_path, monkeypatch):
    forward, read = SkippingEncoder.forward, []
    monkeypatch.setattr(
        SkippingEncoder, "forward", lambda self, ids, *rest: read.append(len(ids)) or forward(self, ids, *rest)
    )
    report = compare(samples.rows("classes"), encoder, tmp_path, freeze_encoder=True, recipe="standard", **BRIEF)
    assert sum(read) == 80
    assert report["arms"][0]["trained_parameters"] == (16 + 1) * 16 + (16 + 1) * 2  # The pooler and the classifier.


def test_shots_are_a_few_of_each_class_and_follow_the_seed():
    data = load_data(samples.rows("classes"))
    first, again, other = (sample_shots(data.train, data.kind, 5, seed).to_dict() for seed in (0, 0, 1))
    assert Counter(first["label"]) == {"liked": 5, "disliked": 5}
    assert first == again != other
    for task, rows in (("regression", 5), ("tagging", 5)):
        data = load_data(samples.rows(task))
        assert len(sample_shots(data.train, data.kind, 5, 0)) == rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--arms", "lasa"], "two arms or more"),
        (["--arms", "lasa", "lasa"], "each named once"),
        (["--arms", "plain", "lsa"], "no arm 'lsa'"),
        (["--arms", "plain", "../a:max_spans=2"], "An arm's name"),
        (["--arms", "plain:max_spans=2", "lasa"], "is plain, so"),
        (["--arms", "plain", "a:segmenter=none,size=2"], "no setting 'size'"),
        (["--arms", "plain", "a:model=./absent"], "not a model's folder"),
        (["--metric=pearson"], "one of accuracy"),
        (["--freeze-encoder", "--set=neftune_noise_alpha=5"], "acts on the encoder"),
        (["--seeds=0"], "at least 1"),
        (["--set=load_best_model_at_end=true"], "rows that then score it"),
        (["--output=."], "not a comparison's folder"),
    ],
)
def test_refusals_come_before_any_run(lasa, encoder, flags, message):
    data = samples.write_csv("a.csv", samples.rows("classes"))
    assert message in lasa("compare", data, "--model", encoder, *flags, status=1).err
    assert [file.name for file in Path().iterdir()] == ["a.csv"]

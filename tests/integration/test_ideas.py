"""The studies of the span head, in benchmarks/ideas."""

import dataclasses
import json

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks.ideas import studies, summary, tables
from benchmarks.ideas.candidates import CandidateHead
from benchmarks.ideas.encoders import WithLora
from lasa_hf import LaSAConfig
from lasa_hf.core.heads_lasa import SequenceHead

pytestmark = pytest.mark.one_version


def test_the_tables_are_those_of_the_saved_results():
    assert tables.PAGE.read_text(encoding="utf-8") == tables.page()


@pytest.mark.parametrize(("ideas", "head_type"), [((), "cnn-cnn"), (("aligned-directly",), "cnn-aligned")])
def test_the_screened_heads_are_the_packages(ideas, head_type):
    config = LaSAConfig(text_config={"model_type": "bert", "hidden_size": 12}, head_type=head_type)
    candidate, head = CandidateHead(config, ideas).eval(), SequenceHead(config).eval()
    weights = {name.replace("output", "sequence_output"): weight for name, weight in candidate.state_dict().items()}
    if ideas:
        name = "across_spans.projection.weight"
        weights[name] = torch.cat([weights[name], weights.pop("comparison.weight")], dim=1)
        del weights["comparison.bias"]
    head.load_state_dict(weights)
    hidden, span_ids = torch.randn(2, 8, 12), torch.tensor([[0, 1, 1, 2, 0, 3, 4, 0], [0, 1, 0, 2, 2, 0, 0, 0]])
    assert_close(candidate(hidden, span_ids)[0], head(hidden, span_ids, None, False)[0])


@pytest.mark.parametrize("plain", [True, False])
def test_a_lora_arm_trains_its_adapter_and_head_alone(experiment, plain):
    model, _ = WithLora("arm", experiment.model, plain).load(experiment.data()._schema, (0.0, 1.0))
    trained = {name: weight.requires_grad for name, weight in model.named_parameters()}
    parts = ("lora_", "classifier", *["pooler"] * plain)
    assert trained == {name: any(part in name for part in parts) for name in trained}
    assert all(any(part in name for name in trained) for part in parts)


def test_a_lead_on_the_mean_is_the_mean_of_the_leads_and_surer():
    generator = np.random.default_rng(0)
    tasks = {
        task: {"plain": np.zeros((3, 501)), "other": np.tile([lead, *generator.normal(lead, 0.01, 500)], (3, 1))}
        for task, lead in enumerate([0.0, 0.01, 0.02, 0.05])
    }
    mean, low, high = summary.summarise(tasks)["mean"]["other"]["leads"]["plain"]
    assert mean == pytest.approx(0.02)
    assert (high - low) / 2 == pytest.approx(1.96 * 0.01 / 2, rel=0.1)


def test_runs_that_stand_for_two_arms_have_no_lead_over_themselves():
    runs = np.ones((3, 11))
    arms = summary.summarise({"cola": {"plain": runs / 2, "paper": runs, "cnn-aligned": runs}})["cola"]
    assert list(arms["cnn-aligned"]["leads"]) == ["plain"]


@pytest.fixture
def study(experiment):
    return dataclasses.replace(
        studies.STUDIES["bert"], model=experiment.model, recipe=experiment.recipe, tasks=("rte",)
    )


def test_the_confirmation_repeats_a_plain_run_of_another_precision(experiment, study, started):
    experiment.run()
    file = experiment.folder / "runs/plain.seed-43.json"
    run = json.loads(file.read_text())
    run["recipe"]["bf16"] = not run["recipe"]["bf16"]
    file.write_text(json.dumps(run))
    started.clear()
    study.run("rte")
    assert [seed for arm, seed in started if arm == "plain"] == [43]


def test_the_confirmation_takes_the_reproductions_plain_runs(experiment, study, started):
    report = experiment.run()
    started.clear()
    study.run("rte")
    summary.save_summary(study)
    assert started == [(arm, seed) for seed in (42, 43) for arm in ("cnn-aligned", "cnn-aligned-unsegmented")]
    saved = json.loads(summary.summary_file(study).read_text())
    assert saved["mean"]["plain"]["score"] == report["arms"][0]["mean"]
    assert list(saved["rte"]["cnn-aligned"]["leads"]) == ["plain", "control"]
    assert saved["rte"]["constant"]["score"] == pytest.approx(10 / 21)

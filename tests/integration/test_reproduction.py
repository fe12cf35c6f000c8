import dataclasses
import json
import re

import datasets
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import BertConfig

from benchmarks.reproduction import authors_release, page
from benchmarks.reproduction.authors_release import SPAN_LENGTH, SPANS, AuthorsRelease, AuthorsReleaseArm
from benchmarks.reproduction.claims import judge_gain, judge_ordering
from benchmarks.reproduction.experiments import EXPERIMENTS
from benchmarks.reproduction.formatting import lead_text
from benchmarks.reproduction.single_run import EMULATED_BF16, FP32, make_runs
from benchmarks.reproduction.widened_products import WidenedProducts
from lasa_hf.comparing.summary import BETTER, WORSE
from lasa_hf.training import arguments as recipe
from lasa_hf.workflows import compare
from tests.workflows import samples

pytestmark = pytest.mark.one_version


class ProductTypes(TorchDispatchMode):
    """Notes the types of the matrices that reach torch's own products."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.__name__ in ("mm.default", "addmm.default", "bmm.default"):
            self.seen.add(args[0].dtype)
        return func(*args, **kwargs or {})


def test_the_page_is_that_of_the_saved_results():
    assert page.PAGE.read_text(encoding="utf-8") == page.page()


@pytest.mark.parametrize("name", ["README.md", "MODEL_CARD.md"])
def test_the_summaries_give_each_measurable_difference_from_a_fine_tuned_encoder_and_no_other(name):
    reports = [each.report() for each in EXPERIMENTS.values() if each.group != "frozen"]
    measurable = {
        lead_text(difference["mean"], *difference["interval"])
        for report in filter(None, reports)
        for difference in report["differences"]
        if difference["outcome"] in (BETTER, WORSE)
    }
    text = " ".join((page.PAGE.parents[1] / name).read_text(encoding="utf-8").split())
    assert set(re.findall(r"[+-][\d.]+ \([+-][\d.]+ to [+-][\d.]+\)", text)) == measurable


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        (0.01, 0.09, "Held$"),
        (0.01, 0.04, "Held, by less"),
        (-0.01, 0.09, "Undecided"),
        (-0.01, 0.04, ".*Did not hold.*stops short"),
        (-0.04, -0.01, ".*Did not hold.*worse"),
    ],
)
def test_a_published_gain_is_judged_by_its_size(low, high, outcome):
    assert re.match(outcome, judge_gain(low, high, gain=0.05))


def test_an_interval_that_ends_near_zero_is_borderline():
    assert judge_ordering(0.0004, 0.03) == "held (borderline)"
    assert judge_ordering(-0.0003, 0.03) == "no measurable difference (borderline)"
    assert judge_ordering(-0.03, -0.002) == "the reverse held"


def test_the_papers_grid_reads_conll_without_its_loading_script(monkeypatch):
    def load_dataset(path, name=None, revision=None):
        if revision != "refs/convert/parquet":
            raise RuntimeError("Dataset scripts are no longer supported")
        words, tags = datasets.Value("string"), datasets.ClassLabel(names=["O", "B-LOC"])
        features = datasets.Features(tokens=datasets.List(words), ner_tags=datasets.List(tags))
        return datasets.DatasetDict(
            (split, datasets.Dataset.from_list([{"tokens": [split, "Rome"], "ner_tags": [0, 1]}] * 4, features))
            for split in ("train", "validation")
        )

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert set(EXPERIMENTS["paper-conll2003-bert-base-uncased"].data()._schema.labels) >= {"O", "B-LOC"}


@pytest.mark.parametrize("frozen", [False, True], ids=["fine-tuned", "frozen"])
def test_a_single_run_is_the_experiments_own_and_is_made_once(experiment, started, frozen):
    experiment = dataclasses.replace(experiment, recipe=experiment.recipe | {"freeze_encoder": frozen})
    file = experiment.folder / "runs/lasa.seed-43.json"
    for _ in range(2):
        make_runs(experiment, [43], ["lasa"])
    experiment.run()
    assert started == [("lasa", 43), ("plain", 42), ("lasa", 42), ("plain", 43)]

    single, untimed = json.loads(file.read_text()), {"training_seconds": None}
    file.unlink()
    experiment.run()
    assert json.loads(file.read_text()) | untimed == single | untimed


def test_single_runs_and_the_experiment_refuse_to_mix_recipes(experiment):
    make_runs(experiment, [42], ["plain"])
    other = dataclasses.replace(experiment, recipe=experiment.recipe | {"learning_rate": 0.5})
    for start in (other.run, lambda: make_runs(other, [42], ["lasa"])):
        with pytest.raises(ValueError, match=r"other settings: .*learning_rate"):
            start()


def test_a_run_in_emulated_bf16_says_so_and_joins_the_others(experiment, started):
    with ProductTypes() as products:
        make_runs(experiment, [42], ["lasa"], EMULATED_BF16)
    assert products.seen == {torch.float32}
    assert json.loads((experiment.folder / "runs/lasa.seed-42.json").read_text())["recipe"]["bf16"]
    assert page.precision_of(experiment.run()["runs"]).endswith("(emulated, and so slower, for `lasa`, seed 42)")
    assert started.count(("lasa", 42)) == 1


def test_emulated_seeds_are_listed_by_arm():
    runs = [
        {"arm": arm, "seed": seed, "recipe": {"bf16": True}, "emulated_bf16": seed >= first_emulated}
        for seed in (42, 43, 44)
        for arm, first_emulated in (("plain", 43), ("lasa", 44))
    ]
    assert page.precision_of(runs) == "bf16 (emulated, and so slower, for `plain`, seeds 43, 44; `lasa`, seed 44)"


def test_mixed_precisions_are_listed_by_seed():
    runs = [{"arm": arm, "seed": seed, "recipe": {"bf16": seed == 44}} for arm in "ab" for seed in (42, 43, 44)]
    assert page.precision_of(runs) == "fp32 for seeds 42, 43 and bf16 for seed 44"


def test_the_saved_arms_of_a_seed_have_the_same_precision():
    for report in filter(None, (experiment.report() for experiment in EXPERIMENTS.values())):
        assert len({(run["seed"], run["recipe"]["bf16"]) for run in report["runs"]}) == len(report["seeds"])


def test_fp32_overrules_the_hardware_for_all_arms_and_seeds(experiment, started, monkeypatch):
    monkeypatch.setattr(recipe, "_bf16_is_fast", lambda on_cpu: True)
    make_runs(experiment, [42, 43], precision=FP32)
    assert started == [("plain", 42), ("lasa", 42), ("plain", 43), ("lasa", 43)]
    assert page.precision_of(experiment.run()["runs"]) == "fp32"


def test_widened_products_are_torchs_own_to_the_last_place():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(64, 16).bfloat16(), torch.randn(8, 64).bfloat16()

    def output_and_gradient():
        output = layer(rows)
        return output, *torch.autograd.grad(output.sum(), layer.weight)

    expected = output_and_gradient()
    with ProductTypes() as products, WidenedProducts():
        torch.testing.assert_close(output_and_gradient(), expected, rtol=2**-7, atol=1e-6)
    assert products.seen == {torch.float32}


def test_a_single_run_names_the_arms_that_there_are(experiment):
    with pytest.raises(SystemExit, match="plain, lasa, not nltk"):
        make_runs(experiment, [42], ["lasa", "nltk"])


def test_the_authors_reading_equals_its_whole_grid():
    model = AuthorsRelease(BertConfig(hidden_size=8, num_hidden_layers=0, num_attention_heads=1, vocab_size=5))
    torch.nn.init.normal_(model.within_spans.bias, std=0.05)
    span_ids, mask = torch.tensor([[0, 1, 1, 1, 2, 0], [0, 1, 0, 0, 0, 0]]), torch.tensor([[1] * 6, [1] * 3 + [0] * 3])
    hidden, grid = torch.randn(2, 6, 8), torch.zeros(2, SPANS, SPAN_LENGTH, 8)
    for row, spans in enumerate([[[0], [1, 2, 3], [4], [5]], [[0], [1], [2]]]):
        for span, columns in enumerate(spans):
            grid[row, span, : len(columns)] = hidden[row, columns]
    expected = authors_release.convolve_and_pool(model.within_spans, grid.flatten(0, 1)).unflatten(0, (2, SPANS))
    torch.testing.assert_close(model.span_vectors(hidden, span_ids, mask), expected)


def test_the_authors_arm_learns(encoder_folder, tmp_path):
    arms = ["plain", AuthorsReleaseArm("authors-release", encoder_folder())]
    settings = {"seeds": 1, "max_steps": 60, "learning_rate": 0.01, "bf16": False}
    assert (
        compare(samples.rows("classes", 200), encoder_folder(), tmp_path, arms=arms, **settings)["arms"][1]["mean"]
        > 0.8
    )

"""Training honours each row's weight and soft label."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from lasa_hf import LaSAError
from lasa_hf.data import load_data
from lasa_hf.data.rows import make_rows
from lasa_hf.workflows import train
from tests.workflows import samples

pytestmark = [pytest.mark.one_version, pytest.mark.filterwarnings("ignore::UserWarning")]

ONE_STEP = {"max_steps": 1, "optim": "sgd", "max_grad_norm": 0, "warmup_steps": 0, "weight_decay": 0, "bf16": False}


@pytest.fixture
def step(steady_base, tmp_path_factory):
    """The weights after one plain gradient step on all of a task's four rows, as `change` makes them."""

    def run(task, change=list, learning_rate=0.5, **settings):
        data = load_data(samples.rows(task, 4), validation=samples.rows(task, 4, seed=1))
        data, folder = replace(data, train=make_rows(change(data.train.to_list()))), tmp_path_factory.mktemp("model")
        settings = {"recipe": "standard", "batch_size": 8, "save_strategy": "no"} | ONE_STEP | settings
        train(data, steady_base(), folder, learning_rate=learning_rate, **settings)
        # Calibration rescales a classifier's output layer.
        return {
            name: each for name, each in load_file(folder / "model.safetensors").items() if ".encoder." in f".{name}"
        }

    return run


def weighted(*weights):
    return lambda rows: [row | {"weight": weight} for row, weight in zip(rows, weights, strict=True)]


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression", "tagging", "entities"])
def test_twice_the_weight_is_twice_the_rate(step, task):
    settings = {"batch_size": 2, "gradient_accumulation_steps": 2}
    plain = step(task, **settings)
    torch.testing.assert_close(step(task, weighted(2, 2, 2, 2), 0.25, **settings), plain, atol=2e-6, rtol=1e-4)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(step(task, weighted(4, 4, 0, 0), 0.25, **settings), plain, atol=2e-6, rtol=1e-4)


def test_a_weight_reaches_every_window_of_its_row_and_no_other(step):
    def with_first(tag):
        def change(rows):
            long = {"text": ["Bob"] * 70, "label": [tag] * 70, "weight": 0.0}
            return [long, *rows]

        return step("tagging", change, max_length=24, batch_size=32)

    torch.testing.assert_close(with_first("O"), with_first("B-PER"), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("task", "answers"), [("classes", ["liked", "disliked"]), ("multi-label", [["good"], ["city"]])]
)
def test_a_soft_label_is_like_copies_of_the_row_with_each_label(step, task, answers):
    names = [answer if task == "classes" else answer[0] for answer in answers]
    soft = [{"label": name, "score": score} for name, score in zip(names, (0.75, 0.25), strict=True)]
    copies = step(task, lambda rows: [rows[0] | {"label": answers[at]} for at in (0, 0, 0, 1)] + rows)
    softened = step(task, lambda rows: [rows[0] | {"label": answers[0], "soft_label": soft}] * 4 + rows)
    torch.testing.assert_close(softened, copies, atol=2e-7, rtol=1e-5)


@pytest.mark.parametrize(
    ("task", "message"), [("classes", "'x', which the model lacks"), ("tagging", "not for tagging")]
)
def test_a_soft_label_that_cannot_be_learned(step, task, message):
    with pytest.raises(LaSAError, match=message):
        step(task, lambda rows: [row | {"soft_label": [{"label": "x", "score": 1.0}]} for row in rows])


def test_with_rows_that_a_recipe_adds_and_held_out_rows(steady_base, tmp_path):
    data = load_data(samples.topics(2), validation=samples.topics(2, seed=1))
    data = replace(data, train=make_rows(row | {"weight": 0.5} for row in data.train))
    settings = {"max_steps": 2, "eval_strategy": "steps", "eval_steps": 1, "bf16": False}
    assert train(data, steady_base(), tmp_path, recipe="few-labels", **settings)["metrics"]["accuracy"] == 1

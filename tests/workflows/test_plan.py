"""What a dry run announces is what the run does."""

import json
import re
from pathlib import Path

import pytest
from transformers import Trainer

from tests.workflows import samples

CASES = {
    "few-labels": (samples.topics(9), 3),
    "standard": (samples.rows("regression", 20), 0),
    "entities": (samples.rows("entities", 20), 3),
}


def save(rows):
    Path("rows.json").write_text(json.dumps(rows))
    return "rows.json"


@pytest.mark.parametrize("recipe", CASES)
def test_a_run_says_and_takes_the_steps_and_fits_of_its_dry_run(lasa, steady_base, monkeypatch, recipe):
    (rows, extra_fits), steps = CASES[recipe], []

    def count_steps(self, _):
        steps.append(self.args.num_train_epochs * len(self.get_train_dataloader()))

    monkeypatch.setattr(Trainer, "train", count_steps)
    command = ["train", save(rows), "--model", steady_base()]
    plan = lasa(*command, "--dry-run").out.partition("Example:")[0]
    assert plan in lasa(*command, "--output", "out").err
    assert f"Recipe: {recipe}" in plan
    assert len(steps) == 1 + extra_fits
    assert f"{extra_fits or 'no'} extra fit" in plan
    assert f"about {steps[0]} steps" in plan


def test_long_texts_are_announced_with_their_windows_and_time(lasa):
    rows = [{"text": f"{n} " + "the film was good. " * 200, "label": "ab"[n % 2]} for n in range(400)]
    printed = lasa("train", save(rows), "--model", "org/unknown", "--epochs", 1000, "--dry-run").out
    assert "about 63,000 steps on 400 rows, cut into up to 2,000 windows, then 2 extra fits" in printed
    assert re.search(r"Time: roughly [\d,]+ minutes on this CPU, for an encoder of MiniLM's size", printed)

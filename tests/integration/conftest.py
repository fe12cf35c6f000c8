import dataclasses
import json

import pytest

from benchmarks.ideas import studies
from benchmarks.reproduction import experiments
from lasa_hf.comparing.runs import Runner
from tests.workflows import samples


@pytest.fixture
def experiment(encoder_folder, tmp_path, monkeypatch):
    """The reproduction's RTE experiment, on a tiny encoder, generated rows and a results folder of its own."""
    (tmp_path / "glue/rte").mkdir(parents=True)
    for seed, split in enumerate(("train", "validation")):
        # 11 of 21 rows have one label in training, and the other in validation.
        made = samples.rows("classes", 21 + seed, seed)[seed:]
        rows = ({"text": row["review"], "label": row["verdict"]} for row in made)
        (tmp_path / f"glue/rte/{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setenv("LASA_DATA_DIR", str(tmp_path))
    for module in (studies, experiments):
        monkeypatch.setattr(module, "RESULTS", tmp_path / "results")
    full = experiments.EXPERIMENTS["bert-rte"]
    brief = {"seeds": 2, "max_steps": 1, "max_length": 40}
    return dataclasses.replace(full, model=encoder_folder(), recipe=full.recipe | brief)


@pytest.fixture
def started(monkeypatch):
    """The arm and seed of each run that is trained."""
    run, runs = Runner.run, []
    monkeypatch.setattr(Runner, "run", lambda self, arm, seed: runs.append((arm.name, seed)) or run(self, arm, seed))
    return runs

"""Predicting in several processes gives what one process gives."""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lasa_runtime
from tests.processes import ROOT, python, run
from tests.workflows import samples

pytestmark = pytest.mark.one_version

EXPORT = ROOT / "tests/workflows/fixtures/export-1"
TEXTS = [row["review"] for row in samples.rows("classes", 600)]
MAP = """
import json, os, signal, sys, datasets, torch, lasa_runtime
from lasa_hf.workflows import load

torch.set_num_threads(2)
texts = json.load(open("texts.json"))
for model in (lasa_runtime.load(sys.argv[1], threads=2), load(sys.argv[2])):
    alone = [row["score"] for row in model.predict(texts)]  # Its threads are running by the time of the fork.

    def label(batch):
        signal.alarm(120)  # A worker that hangs would otherwise outlive the test.
        rows = model.predict(batch["text"])
        return {"score": [row["score"] for row in rows], "loaded": [f"{os.getpid()} {id(model._backend)}"] * len(rows)}

    mapped = datasets.Dataset.from_dict({"text": texts}).map(label, batched=True, batch_size=100, num_proc=2)
    print(json.dumps([alone, list(mapped["score"]), [each.split()[0] for each in set(mapped["loaded"])], os.getpid()]))
"""


def test_datasets_map(tmp_path):
    (tmp_path / "texts.json").write_text(json.dumps(TEXTS))
    checkpoint = ROOT / "tests/fixtures/format-1/bert"
    results = list(map(json.loads, python("-c", MAP, EXPORT, checkpoint, cwd=tmp_path).stdout.splitlines()))
    assert len(results) == 2
    for alone, mapped, workers, parent in results:
        assert mapped == pytest.approx(alone, abs=1e-5)
        assert len(workers) == len(set(workers) - {str(parent)})


def test_a_fork_can_exit(tmp_path):
    script = """
import os, signal, sys, lasa_runtime
model = lasa_runtime.load(sys.argv[1], threads=2)
rows = model.predict(["good"])
if not os.fork():
    signal.alarm(60)
    sys.exit(model.predict(["good"]) != rows)
print(os.wait()[1])
"""
    assert python("-c", script, EXPORT, cwd=tmp_path).stdout == "0\n"


def test_the_ray_example(tmp_path):
    (tmp_path / "input").mkdir()
    texts = [None, *TEXTS[1:]]
    for start in (0, 300):
        part = pa.table({"id": range(start, start + 300), "review": texts[start : start + 300]})
        pq.write_table(part, tmp_path / f"input/{start}.parquet")
    # Without this file, Ray asks the cloud providers' metadata services where it runs, even with its statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    on_loopback = {"RAY_ADDRESS": "local", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    command = [sys.executable, ROOT / "examples/predict_with_ray.py", EXPORT, "input", "output", "--text=review"]
    run(*command, "--workers=2", cwd=tmp_path, env=on_loopback | {"HOME": str(tmp_path)})

    expected = lasa_runtime.load(EXPORT).predict({"text": text} for text in texts)
    found = pq.read_table(tmp_path / "output").sort_by("id").to_pydict()
    assert (found["id"], found["review"]) == (list(range(600)), texts)
    assert found["predicted_label"] == [row["label"] for row in expected]
    assert found["predicted_score"] == pytest.approx([row["score"] for row in expected], abs=1e-5)
    assert "exists already" in run(*command, cwd=tmp_path, check=False).stderr

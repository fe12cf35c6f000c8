"""What only a real process shows: a kill, a launcher, the Hub's address, and the cost of `--help`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.hub_stand_in import HubStandIn
from tests.processes import free_port, python
from tests.workflows import samples


def training_flags(base, steps):
    samples.write_csv("a.csv", samples.rows("classes"))
    return ["train", "a.csv", "--model", base, "--learning-rate=0.01", "--set=bf16=false", f"--set=max_steps={steps}"]


def assert_same_weights(first, second, **tolerance):
    torch.testing.assert_close(*(load_file(Path(name, "model.safetensors")) for name in (first, second)), **tolerance)


@pytest.mark.one_version
def test_a_killed_run_resumes_to_the_same_weights(lasa, base_folder):
    flags = training_flags(base_folder(), 90)
    command = [sys.executable, "-m", "lasa_cli", *flags, "--output", "killed"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert any(line.startswith("Step 27 ") for line in process.stderr)
        process.kill()
    assert "--resume" in lasa(*flags, "--output", "killed", status=1).err
    printed = lasa(*flags, "--output", "killed", "--resume").err
    assert "Resuming from checkpoint-" in printed
    assert "Step 9 " not in printed
    lasa(*flags, "--output", "whole")
    assert_same_weights("killed", "whole")


def test_two_processes_train_the_same_model_as_one_and_push_it_once(lasa, steady_base, tmp_path):
    # Adam would magnify rounding in the gradients that are all but zero. The rows that the standard recipe trains
    # on fill their batches, so that no process repeats any.
    flags = [*training_flags(steady_base(), 6), "--set=optim=sgd", "--recipe=standard"]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launcher.append(f"--master-port={free_port()}")
    with HubStandIn() as hub:
        command = [*launcher, "-m", "lasa_cli", *flags, "--output=two", "--push-to-hub=org/reviews"]
        two = python(*command, cwd=tmp_path, env=hub.environment(tmp_path / "home"))
    one = lasa(*flags, "--output", "one")
    assert_same_weights("one", "two", atol=1e-6, rtol=0)
    report = json.loads(one.out)
    # The other scores count labels; this one sums probabilities, which inherit the weights' rounding.
    report["calibration_error"] = pytest.approx(report["calibration_error"], abs=1e-5)
    assert json.loads(two.stdout) == report
    assert two.stderr.count("Task: classes") == 1

    assert hub.repos["org/reviews"] == {path.name: path.read_bytes() for path in Path("two").iterdir()}
    assert len(hub.history["org/reviews"]) == 1
    assert "model='org/reviews'" in Path("two/README.md").read_text()


def test_help_has_examples_and_loads_no_heavy_library(tmp_path):
    script = """
import contextlib, sys
from lasa_cli.main import main
for command in ("train", "predict", "evaluate", "explain", "export", "compare", "pretrain"):
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
print({"torch", "transformers", "datasets", "numpy"} & set(sys.modules))
"""
    printed = python("-c", script, cwd=tmp_path).stdout
    assert printed.count("examples:\n  lasa ") == 7
    assert printed.endswith("set()\n")


@pytest.mark.one_version
def test_the_package_loads_the_workflows_only_for_explain(tmp_path):
    script = """
import sys, lasa_hf
print("lasa_hf.workflows" in sys.modules, "datasets" in sys.modules, hasattr(lasa_hf, "explains"))
print(lasa_hf.explain.__name__, {"onnxruntime", "onnxscript"} & set(sys.modules))
"""
    assert python("-c", script, cwd=tmp_path).stdout == "False False False\nexplain set()\n"

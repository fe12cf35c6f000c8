"""The package works outside the checkout, from a wheel and from a git URL."""

import os
import shutil
import sys

import pytest

from tests.processes import ROOT, python, run

pytestmark = pytest.mark.one_version

FINE_TUNE = """
import sys
from importlib.metadata import entry_points
from pathlib import Path
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments
import lasa_cli, lasa_hf

site = Path("site").resolve()
for package in (lasa_cli, lasa_hf):
    assert Path(package.__file__).is_relative_to(site), package.__file__
    assert Path(package.__file__).with_name("py.typed").exists()
(command,) = entry_points(group="console_scripts", name="lasa")
assert command.load()(["init", sys.argv[1], "base"]) == 0

tokenizer = AutoTokenizer.from_pretrained("base")
rows = [{**tokenizer(text), "labels": label} for label, text in enumerate(["bad", "good in New York"])]
model = AutoModelForSequenceClassification.from_pretrained("base")
arguments = TrainingArguments("out", max_steps=20, learning_rate=1e-2, use_cpu=True, disable_tqdm=True)
trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
trainer.train()
print(len(tokenizer.dictionary), trainer.predict(rows).predictions.argmax(1).tolist())
"""


@pytest.fixture
def source(tmp_path):
    """A copy of what a build reads, since building writes beside it."""
    folder = tmp_path / "source"
    for package in ("lasa_hf", "lasa_cli"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def as_wheel(source):
    python("-m", "build", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_fine_tunes(source, encoder_folder, tmp_path, package):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    run(*pip, "--target", "site", package(source), cwd=tmp_path)
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    result = python("-c", FINE_TUNE, encoder_folder(), cwd=tmp_path, env={"PYTHONPATH": path})
    assert result.stdout.splitlines()[-1] == "400000 [0, 1]"

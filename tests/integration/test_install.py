"""The package works outside the checkout, from a wheel and from a git URL."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.processes import ROOT, python, run
from tests.workflows import samples

pytestmark = pytest.mark.one_version

PACKAGES = [file.parent.name for file in ROOT.glob("lasa_*/__init__.py")]
# An editable install would make up for a missing module, so this says where each one came from.
REPORT_MODULES = f"""
import atexit, json, runpy, sys

@atexit.register
def report():
    files = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] in {PACKAGES}]
    with open("modules.json", "w") as file:
        json.dump(files, file)

runpy.run_path("site/bin/lasa", run_name="__main__")
"""


def files_in(folder):
    files = (file for package in PACKAGES for file in (folder / package).rglob("*") if file.is_file())
    return {file.relative_to(folder) for file in files if "__pycache__" not in file.parts}


@pytest.fixture
def source(tmp_path):
    """A copy of what a build reads, since building writes beside it."""
    folder = tmp_path / "source"
    for package in PACKAGES:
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
def test_an_installed_copy_trains(source, encoder_folder, tmp_path, package):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    run(*pip, "--target", site, package(source), cwd=tmp_path)
    assert files_in(site) == files_in(ROOT)

    data = samples.write_csv(tmp_path / "reviews.csv", samples.rows("classes"))
    flags = ["--model", encoder_folder(), "--output=out", "--learning-rate=0.01", "--set=max_steps=40"]
    result = python(
        "-c", REPORT_MODULES, "train", data, *flags, "--set=bf16=false", cwd=tmp_path, env={"PYTHONPATH": str(site)}
    )
    assert json.loads(result.stdout)["metrics"]["accuracy"] > 0.9
    assert "disliked" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
    modules = json.loads((tmp_path / "modules.json").read_text())
    assert {Path(file).is_relative_to(site) for file in modules} == {True}

"""The package works outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.processes import ROOT, forked_python, python, run
from tests.workflows import samples

pytestmark = pytest.mark.one_version

PACKAGES = [file.parent.name for file in ROOT.glob("lasa_*/__init__.py")]
NO_PROXY = urllib.request.ProxyHandler({})
# An editable install would make up for a missing module, so this says where each one came from.
REPORT_MODULES = f"""
import json, runpy, sys

try:
    runpy.run_path("site/bin/lasa", run_name="__main__")
finally:
    files = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] in {PACKAGES}]
    with open("modules.json", "w") as file:
        json.dump(files, file)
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
    shutil.copytree(ROOT / "runtime", folder / "runtime", ignore=shutil.ignore_patterns("build", "*.egg-info"))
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
    result = forked_python(
        "-c", REPORT_MODULES, "train", data, *flags, "--set=bf16=false", cwd=tmp_path, env={"PYTHONPATH": str(site)}
    )
    assert json.loads(result.stdout)["metrics"]["accuracy"] > 0.9
    assert "disliked" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
    modules = json.loads((tmp_path / "modules.json").read_text())
    assert {Path(file).is_relative_to(site) for file in modules} == {True}


def link_requirements(package, extras, site):
    """Put what a package requires, and nothing else, into an environment. The copies here stand in for downloads."""
    for requirement in map(Requirement, package.requires or ()):
        if requirement.marker and not any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            continue
        installed = distribution(requirement.name)
        assert requirement.specifier.contains(installed.version, prereleases=True)
        tops = {file.parts[0] for file in installed.files} - {"..", "__pycache__"}
        if new := [top for top in tops if not (site / top).exists()]:
            for top in new:
                (site / top).symlink_to(installed.locate_file(top))
            link_requirements(installed, requirement.extras, site)


def test_the_runtime_installs_and_runs_without_torch(source, tmp_path):
    python("-m", "venv", "--without-pip", "clean", cwd=tmp_path)
    (site,), programs = tmp_path.glob("clean/lib/*/site-packages"), tmp_path / "clean/bin"
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    run(*pip, "wheel", *offline, "./runtime", cwd=source)
    run(*pip, "--python", programs / "python", "install", *offline, next(source.glob("*.whl")), cwd=tmp_path)
    link_requirements(next(iter(distributions(path=[str(site)]))), ["serve"], site)
    assert not {"torch", "transformers", "datasets", "pandas", "scipy"} & {path.name for path in site.iterdir()}

    export, alone = ROOT / "tests/workflows/fixtures/export-1", {"PYTHONPATH": ""}
    expected = [pytest.approx(row, abs=1e-5) for row in json.loads((export / "expected.json").read_text())]
    texts = [row.expected["text"] for row in expected]
    script = f"import json, lasa_runtime; print(json.dumps(lasa_runtime.load({str(export)!r}).predict({texts})))"
    assert json.loads(run(programs / "python", "-c", script, cwd=tmp_path, env=alone).stdout) == expected

    def lasa(*arguments, check=True):
        return run(programs / "lasa", *arguments, cwd=tmp_path, env=alone, check=check)

    data = samples.write_csv(tmp_path / "new.csv", [{"text": text} for text in texts])
    assert json.loads(lasa("predict", export, data, "--format=json").stdout) == expected
    assert "not an ONNX export" in lasa("predict", ROOT / "tests/fixtures/format-1/bert", data, check=False).stderr
    assert "which lasa-runtime leaves out" in lasa("train", data, "--output=out", check=False).stderr

    command = [programs / "lasa", "serve", export, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path, env=os.environ | alone) as server:
        try:
            address, client = server.stderr.readline().split()[-1], urllib.request.build_opener(NO_PROXY)
            assert b"Try the model" in client.open(address).read()
            body, headers = json.dumps({"inputs": texts}).encode(), {"Content-Type": "application/json"}
            assert json.load(client.open(urllib.request.Request(f"{address}/predict", body, headers))) == expected
        finally:
            server.terminate()

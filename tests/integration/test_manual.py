"""The manual's snippets run, page after page in one folder, as a reader would run them."""

import doctest
import io
import os
import re
import shlex
import shutil
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from transformers import Trainer

from lasa_cli.main import main
from lasa_hf.workflows import exporting
from tests.processes import ROOT, run

pytestmark = pytest.mark.one_version

NAVIGATION = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
PAGES = [*(f"docs/{name}" for entry in NAVIGATION for name in entry.values()), "README.md", "MODEL_CARD.md"]
# A title says what else a snippet needs, and leaves it out.
SNIPPET = re.compile(r"^```(sh|python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ENCODER = re.compile(r"(google-bert|sentence-transformers)/[\w-]+")
LAUNCHER = re.compile(r"^torchrun .*? -m lasa_cli", re.MULTILINE)


def run_command(line):
    """`lasa` runs in this process, to save its imports."""
    words, piped = shlex.split(line, comments=True), ""
    if words[:1] == ["echo"] and words[2:4] == ["|", "lasa"]:
        words, piped = words[3:], f"{words[1]}\n"
    if words[:1] != ["lasa"] or "|" in words:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        run("bash", "-o", "pipefail", "-c", line, cwd=Path.cwd(), env={"PATH": path})
        return
    redirected = words[-2] == ">"
    with (
        open(words[-1], "w") if redirected else nullcontext(sys.stdout) as output,
        redirect_stdout(output),
        patch("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped.encode())))),
    ):
        assert main(words[1:-2] if redirected else words[1:]) == 0, line


def shorten_jobs(monkeypatch):
    """Train for two steps, and record each model's ONNX graph once."""
    train, write_graph, graphs = Trainer.train, exporting.write_graph, {}

    def two_steps(trainer, *args, **kwargs):
        trainer.args.max_steps = 2
        return train(trainer, *args, **kwargs)

    def write_once(model, example, path, *args):
        if model.name_or_path not in graphs:
            write_graph(model, example, path, *args)
            graphs[model.name_or_path] = path.read_bytes()
        path.write_bytes(graphs[model.name_or_path])

    monkeypatch.setattr(Trainer, "train", two_steps)
    monkeypatch.setattr(exporting, "write_graph", write_once)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Of how little a random encoder learns.
def test_the_snippets_run(encoder_folder, tmp_path, monkeypatch):
    full_size = "LASA_FULL_SIZE_SNIPPETS" in os.environ
    if not full_size:
        shorten_jobs(monkeypatch)
        monkeypatch.setattr("lasa_hf.train.start.DEFAULT_ENCODER", encoder_folder())
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    snippets_run = 0
    for page in PAGES:
        names = {}
        for language, code in SNIPPET.findall((ROOT / page).read_text(encoding="utf-8")):
            if not full_size:
                code = LAUNCHER.sub("lasa", ENCODER.sub(encoder_folder(), code))
            print(page, code, sep="\n")
            if language == "sh":
                for line in code.replace("\\\n", " ").splitlines():
                    run_command(line)
            elif language == "python":
                exec(compile(code, page, "exec"), names)
            else:
                session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
                assert doctest.DocTestRunner(verbose=False).run(session).failed == 0
            snippets_run += 1
    assert snippets_run > 20

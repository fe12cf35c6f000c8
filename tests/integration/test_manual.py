"""The manual's snippets run as a reader would run them. They show the names and options that users rely on."""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from transformers import Trainer

from lasa_cli.main import main
from lasa_hf.train.default_encoder import DEFAULT_ENCODER, ENTITY_ENCODER
from tests.processes import ROOT

pytestmark = pytest.mark.one_version

NAVIGATION = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
PAGES = [*(f"docs/{name}" for entry in NAVIGATION for name in entry.values()), "README.md", "MODEL_CARD.md"]
PAGES.remove("docs/results.md")  # Its commands are the benchmarks.
# A title says what else a snippet needs, and leaves it out.
SNIPPET = re.compile(r"^```(sh|python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ENCODER = re.compile(r"(?:FacebookAI|google-bert|sentence-transformers)/[\w-]+")


def run_command(line):
    """`lasa` runs in this process, to save its imports."""
    words, piped = shlex.split(line, comments=True), ""
    if words[0] == "echo" and words[2] == "|":
        words, piped = words[3:], f"{words[1]}\n"
    if words[0] != "lasa":
        subprocess.run(line, shell=True, check=True)
        return
    with patch("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped.encode())))):
        try:
            status = main(words[1:])
        except SystemExit as stop:
            status = stop.code
    assert status == 0, line


def shrink(text, encoder, monkeypatch):
    """Train for two steps. A folder comes before the Hub, so the tiny `encoder` takes each one's name."""
    train = Trainer.train

    def two_steps(trainer, *args, **kwargs):
        trainer.args.max_steps = 2
        return train(trainer, *args, **kwargs)

    monkeypatch.setattr(Trainer, "train", two_steps)
    for name in {DEFAULT_ENCODER, ENTITY_ENCODER, *ENCODER.findall(text)}:
        shutil.copytree(encoder, name)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Of how little a random encoder learns.
@pytest.mark.parametrize("page", PAGES)
def test_the_snippets_run(page, encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    text = (ROOT / page).read_text(encoding="utf-8")
    if "LASA_FULL_SIZE_SNIPPETS" not in os.environ:
        shrink(text, encoder_folder(), monkeypatch)
    snippets, names = SNIPPET.findall(text), {"__name__": "__main__"}
    assert snippets
    for language, code in snippets:
        print(code, file=sys.stderr)
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line)
        elif language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed == 0
            names |= session.globs


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md", "MODEL_CARD.md", "examples/README.md"])
def test_links_into_the_manual_lead_to_a_heading(page):
    """mkdocs checks only the links within docs/."""
    links = re.findall(r"\]\(((?:\.\./)?docs/[\w-]+\.md)(?:#([\w-]+))?\)", (ROOT / page).read_text(encoding="utf-8"))
    assert links
    for target, anchor in links:
        text = (ROOT / Path(page).parent / target).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]

"""The manual's snippets run, page after page in one folder, as a reader would run them."""

import doctest
import os
import re
import shlex
import shutil
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

import pytest
import yaml

from lasa_cli.main import main
from tests.processes import ROOT, run

pytestmark = pytest.mark.one_version

NAVIGATION = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
PAGES = [*(f"docs/{name}" for entry in NAVIGATION for name in entry.values()), "README.md", "MODEL_CARD.md"]
# A title says what else a snippet needs, and leaves it out.
SNIPPET = re.compile(r"^```(sh|python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ENCODER = re.compile(r"(google-bert|sentence-transformers)/[\w-]+")


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] != ["lasa"] or "|" in words:
            path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
            run("bash", "-o", "pipefail", "-c", line, cwd=Path.cwd(), env={"PATH": path})
            continue
        redirected = words[-2] == ">"
        with open(words[-1], "w") if redirected else nullcontext(sys.stdout) as output, redirect_stdout(output):
            assert main(words[1:-2] if redirected else words[1:]) == 0, line


def test_the_snippets_run(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    snippets_run = 0
    for page in PAGES:
        names = {}
        for language, code in SNIPPET.findall((ROOT / page).read_text(encoding="utf-8")):
            if "LASA_FULL_SIZE_SNIPPETS" not in os.environ:
                code = ENCODER.sub(encoder_folder(), code)
            print(page, code, sep="\n")
            if language == "sh":
                run_commands(code)
            elif language == "python":
                exec(compile(code, page, "exec"), names)
            else:
                session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
                assert doctest.DocTestRunner(verbose=False).run(session).failed == 0
            snippets_run += 1
    assert snippets_run > 20

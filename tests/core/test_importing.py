"""The package imports without torch, and the Auto classes know it whatever is imported first."""

import sys
from importlib import import_module
from unittest import mock

import pytest

import lasa_hf
from lasa_hf.common.after_import import after_import
from tests.processes import forked_python, python

KNOWN = """
from transformers import AutoConfig, MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING as taggers
assert taggers[type(AutoConfig.for_model("lasa"))].__name__ == "LaSAForTokenClassification"
"""
LIGHT_THEN_THREADS = """
import importlib.util, sys
from concurrent.futures import ThreadPoolExecutor
import lasa_hf, lasa_hf.data
from lasa_cli.main import main

assert main(["segment", "in New York"]) == main(["dictionary", "info"]) == 0
assert lasa_hf.LaSAError and lasa_hf.PhraseDictionary and importlib.util.find_spec("transformers")
assert not {"torch", "transformers"} & set(sys.modules)
jobs = [
    lambda: importlib.import_module("transformers.models.auto.configuration_auto").AutoConfig.for_model("lasa"),
    lambda: lasa_hf.LaSATokenizer,
    lambda: lasa_hf.LaSAModel,
]
with ThreadPoolExecutor(3) as pool:
    assert all(pool.map(lambda job: job(), jobs))
"""


@pytest.mark.parametrize(
    ("run", "start"),
    [(python, LIGHT_THEN_THREADS), (forked_python, "import lasa_hf.tokenizer")],
    ids=["threads", "inner"],
)
def test_the_auto_classes_know_lasa(tmp_path, run, start):
    run("-c", start + KNOWN, cwd=tmp_path)


def test_lazy_names_are_listed():
    assert set(lasa_hf.__all__) <= set(dir(lasa_hf))
    assert all(getattr(lasa_hf, name).__name__ == name for name in lasa_hf.__all__)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import awaited", ""),
        ("", "import awaited"),
        ("", "from awaited.part import *"),
        ("", "import importlib; importlib.import_module('awaited.part')"),
        ("", "import plugin.outer"),
    ],
)
def test_the_action_runs_once_on_whole_modules(tmp_path, monkeypatch, before, after):
    files = {"awaited/__init__": "", "awaited/part": "", "plugin/__init__": ""}
    files |= {"plugin/inner": "import awaited\nvalue = 1", "plugin/outer": "from .inner import value"}
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    seen = []
    with mock.patch.dict(sys.modules):
        exec(before, {})
        after_import("awaited", lambda: seen.append(import_module("plugin.outer").value), needs="plugin")
        assert bool(seen) == bool(before)
        exec(after, {})
    assert seen == [1]

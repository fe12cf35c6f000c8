"""What a release saved opens whole, with the same predictions."""

import json
import runpy

import pytest
import torch
import transformers

import lasa_hf
from lasa_hf.core.configuration_lasa import FORMAT_VERSION
from tests.save_fixtures import FIXTURES, predictions

FOLDERS = sorted(FIXTURES.glob("format-*/*"))


def test_every_format_has_fixtures():
    assert {folder.parent.name for folder in FOLDERS} == {f"format-{n}" for n in range(1, FORMAT_VERSION + 1)}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_same_predictions(folder):
    (architecture,) = transformers.AutoConfig.from_pretrained(folder).architectures
    auto = getattr(transformers, architecture.replace("LaSA", "AutoModel").removesuffix("ForEntityRecognition"))
    model, loading = auto.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values())
    expected = json.loads((folder / "expected.json").read_text())
    found = predictions(model, transformers.AutoTokenizer.from_pretrained(folder), expected["texts"])
    assert (found["spans"], found["span_ids"]) == (expected["spans"], expected["span_ids"])
    torch.testing.assert_close(found["logits"], expected["logits"], atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_the_saved_entry_module_finds_the_installed_classes(folder):
    for reference in json.loads((folder / "config.json").read_text())["auto_map"].values():
        module, name = reference.split(".")
        assert runpy.run_path(str(folder / f"{module}.py"))[name] is getattr(lasa_hf, name)

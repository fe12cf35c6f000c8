"""What a release saved stays as it was."""

import json
import shutil

import pytest
from transformers import Trainer

from lasa_hf.workflows import compare
from tests.processes import ROOT
from tests.released.files import CHECKSUMS, COMPARISON, COMPARISON_SETTINGS, ENCODER, checksums

RELEASED = json.loads(CHECKSUMS.read_text())


@pytest.mark.parametrize("folder", RELEASED)
def test_fixtures_are_byte_for_byte_as_released(folder):
    assert checksums(ROOT / folder) == RELEASED[folder]


def test_a_released_comparison_is_reused_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "train", lambda *_, **__: pytest.fail("A saved run was trained again."))
    folder = shutil.copytree(COMPARISON / "comparison", tmp_path / "comparison")
    expected = json.loads((folder / "comparison.json").read_text())
    report = compare(COMPARISON / "reviews.csv", ENCODER, folder, **COMPARISON_SETTINGS)
    for part, name in (("runs", "metrics"), ("arms", "scores"), ("differences", "interval")):
        assert [each[name] for each in report[part]] == [pytest.approx(each[name]) for each in expected[part]]

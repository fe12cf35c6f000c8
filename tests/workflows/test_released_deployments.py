"""Exports and adapters that a release saved keep opening, with the same predictions.

Both come from `tests/fixtures/format-1/bert`: by `lasa export`, and by a few steps of `lasa train --lora`. Their
copies of the code are left out, and the adapter's base is relative to the repository. The int8 export, which has
a term list, comes from `tests/fixtures/format-2/electra`.
"""

import json

import pytest

from lasa_hf.core.adapters_lasa import ADAPTER_VERSION
from lasa_hf.predict.backends.onnx_folder import EXPORT_VERSION
from lasa_hf.workflows import predict
from tests.processes import ROOT

NAMES = [
    f"{kind}-{version}"
    for kind, newest in (("export", EXPORT_VERSION), ("adapter", ADAPTER_VERSION))
    for version in range(1, newest + 1)
]


@pytest.mark.parametrize("name", NAMES)
def test_same_predictions(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    folder = ROOT / "tests" / "workflows" / "fixtures" / name
    expected = json.loads((folder / "expected.json").read_text())
    found = predict(folder, [row["text"] for row in expected])
    assert list(found) == [pytest.approx(row, abs=1e-5) for row in expected]


def test_same_predictions_in_int8():
    folder = ROOT / "tests/workflows/fixtures/export-1-int8"
    expected = json.loads((folder / "expected.json").read_text())
    found = predict(folder, [row["text"] for row in expected])
    # Another CPU can round an activation the other way.
    assert list(found) == [row | {"score": pytest.approx(row["score"], abs=0.01)} for row in expected]

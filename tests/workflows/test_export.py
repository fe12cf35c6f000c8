import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import AutoTokenizer

from lasa_hf.predict.loading import load_trained
from lasa_hf.workflows import exporting, predict
from tests import tiny
from tests.workflows import samples


@pytest.fixture
def recorded(monkeypatch, exported):
    """Make `export` reuse the graph of the "classes" model, since recording one takes seconds."""
    folder, output = exported("classes")

    def write_graph(model, example, path, external_weights):
        graph = onnx.load(output / "model.onnx")
        onnx.save(graph, path, save_as_external_data=external_weights, location=f"{path.name}.data")

    monkeypatch.setattr(exporting, "write_graph", write_graph)
    return folder


@pytest.mark.parametrize("task", ["classes", "tagging"])
def test_onnxruntime_alone_gives_torchs_logits_at_any_shape(exported, task):
    folder, output = exported(task)
    model, tokenizer = load_trained(folder)[0], AutoTokenizer.from_pretrained(output)
    session = onnxruntime.InferenceSession(output / "model.onnx")
    assert {item.name: item.shape for item in session.get_inputs()} == {
        name: ["batch", "length"] for name in ("input_ids", "token_type_ids", "attention_mask", "span_ids")
    }
    assert tokenizer.segment("in New York") == ["in", "New York"]
    for texts, side in (([""], "right"), (tiny.TEXTS[:1], "right"), (tiny.TEXTS * 2, "right"), (tiny.TEXTS, "left")):
        batch = tokenizer(texts, padding=True, padding_side=side, truncation=True, return_tensors="pt")
        (logits,) = session.run(None, {name: tensor.numpy() for name, tensor in batch.items()})
        np.testing.assert_allclose(logits, model(**batch).logits.detach(), atol=1e-4, rtol=0)


def test_an_export_holds_no_torch_weights_and_no_paths(exported):
    _, output = exported("classes")
    names = {file.name for file in output.iterdir() if not file.name.endswith("_lasa.py")}
    assert names == {"model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json", "dictionary.lasa.gz"}
    assert b".py" not in (output / "model.onnx").read_bytes()


def test_the_commands_read_an_export(lasa, exported):
    folder, output = exported("classes")
    data = samples.write_csv(
        "new.csv", [*samples.rows("classes", 9, seed=1), {"review": "a " * 99, "verdict": "liked"}]
    )
    ours, theirs = (
        [*map(json.loads, lasa("predict", path, data, "--spans").out.splitlines())] for path in (output, folder)
    )
    assert ours == [row | {"score": pytest.approx(row["score"], abs=1e-4)} for row in theirs]
    assert lasa("evaluate", output, data).out == lasa("evaluate", folder, data).out
    ours, theirs = (json.loads(lasa("explain", path, tiny.TEXTS[0]).out)["spans"] for path in (output, folder))
    assert ours == [pytest.approx(span, abs=1e-4) for span in theirs]


def test_an_exported_tagger_reads_long_texts_in_windows(exported):
    text = "she moved to new york as well " * 30
    ours, theirs = (next(predict(path, [text]))["entities"] for path in reversed(exported("tagging")))
    assert len(ours) >= 30
    assert ours == [pytest.approx(entity, abs=1e-4) for entity in theirs]


@pytest.mark.parametrize("external", [False, True], ids=["one file", "over the protobuf limit"])
def test_int8_is_quantised_and_scores_the_same(lasa, recorded, monkeypatch, external):
    if external:
        monkeypatch.setattr(exporting, "_LARGEST_FILE", 0)
    printed = lasa("export", recorded, "small", "--int8")
    report = json.loads(printed.out)
    assert report["largest_difference"] < 1e-4 < report["int8_largest_difference"]
    assert "After quantising" in printed.err
    assert Path("small/model.onnx.data").exists() == external
    operators = Counter(node.op_type for node in onnx.load("small/model.onnx").graph.node)
    assert operators["MatMulIntegerToFloat"] == 8  # One layer's six, and the head's two convolutions.
    rows = samples.rows("classes", 20, seed=1)
    assert list(predict("small", rows)) == [pytest.approx(row, abs=0.02) for row in predict(recorded, rows)]


@pytest.mark.parametrize(("error", "message"), [(3e-4, "differ from torch's by 0.0003"), (torch.nan, "not numbers")])
def test_an_export_that_disagrees_with_torch_is_not_saved(lasa, recorded, error, message):
    model, tokenizer, _ = load_trained(recorded)
    model.classifier.sequence_output.bias.data[0] += error
    model.save_pretrained("changed")
    tokenizer.save_pretrained("changed")
    assert message in lasa("export", "changed", "out", status=1).err
    assert [path.name for path in Path().iterdir()] == ["changed"]


@pytest.mark.parametrize("limit", [8, 12, 96])
def test_the_check_never_uses_the_traced_shape(base_folder, limit):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(), model_max_length=limit)
    checked = list(exporting._check_batches(tokenizer))
    traced = exporting._traced_batch(tokenizer, checked)["input_ids"].shape
    sizes, lengths = zip(*(batch["input_ids"].shape for batch in checked), strict=True)
    assert (min(sizes), min(lengths), max(lengths)) == (1, 2, limit)
    assert traced[0] not in sizes
    assert traced[1] not in lengths


def test_mistakes_are_named(lasa, exported, base_folder):
    folder, output = exported("classes")
    data = samples.write_csv("new.csv", samples.rows("classes"))
    assert "exists already" in lasa("export", folder, output, status=1).err
    assert "an ONNX export already" in lasa("export", output, "out", status=1).err
    assert "not trained for a task" in lasa("export", base_folder(), "out", status=1).err
    assert "cannot be trained" in lasa("train", data, "--model", output, "--output", "out", status=1).err

    shutil.copytree(output, "copy")
    graph, config = Path("copy/model.onnx"), Path("copy/config.json")
    graph.write_bytes(graph.read_bytes()[:1000])
    assert "model.onnx is damaged" in lasa("predict", "copy", data, status=1).err
    graph.unlink()
    assert "model.onnx" in lasa("predict", "copy", data, status=1).err
    config.write_text(json.dumps(json.loads(config.read_text()) | {"onnx_export": {"format_version": 2}}))
    assert "Upgrade lasa_hf" in lasa("predict", "copy", data, status=1).err


def test_a_missing_library_gives_the_install_command(lasa, exported, monkeypatch):
    folder, output = exported("classes")
    data = samples.write_csv("new.csv", samples.rows("classes", 2))
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert lasa("export", folder, "out", status=1).err == (
        'lasa: error: Exporting to ONNX needs onnxscript. Run: pip install "onnxscript<1,>=0.5"\n'
    )
    lasa("predict", output, data)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install "onnxruntime<2,>=' in lasa("predict", output, data, status=1).err

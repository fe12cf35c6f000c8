"""An export's files have to be from one export, wherever they lie."""

import shutil

import onnx
import pytest

from lasa_hf import LaSAError
from lasa_hf.workflows import export, exporting, load
from tests.processes import ROOT

RELEASED = ROOT / "tests/workflows/fixtures/export-1"


@pytest.fixture(scope="module")
def twins(once, exported):
    """Two large exports that differ only in one bit of their weights. Recording each graph would take seconds."""

    @once
    def make(folder):
        checkpoint, first = exported("classes")
        for name, shift in (("one", 0), ("other", 1)):

            def write_graph(model, example, path, external_weights, shift=shift):
                graph = onnx.load(first / "model.onnx")
                del graph.metadata_props[:]
                largest = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
                largest.raw_data = bytes([largest.raw_data[0] ^ shift]) + largest.raw_data[1:]
                onnx.save(graph, path, save_as_external_data=True, location="model.onnx.data")

            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(exporting, "write_graph", write_graph)
                export(checkpoint, folder / name)
        return folder / "one", folder / "other"

    return make()


@pytest.mark.parametrize("file", ["config.json", "model.onnx", "model.onnx.data", "tokenizer_config.json"])
def test_a_file_of_another_export_is_refused(twins, tmp_path, file):
    shutil.copy(twins[1] / file, mixed := shutil.copytree(twins[0], tmp_path / "mixed"))
    with pytest.raises(LaSAError, match="are not from the same export") as refusal:
        load(mixed)
    assert f"{file} " in str(refusal.value)


def test_a_released_graph_and_a_new_one_do_not_mix(exported, tmp_path):
    for number, (files, graph) in enumerate([(RELEASED, exported("classes")[1]), (exported("classes")[1], RELEASED)]):
        shutil.copy(graph / "model.onnx", mixed := shutil.copytree(files, tmp_path / str(number)))
        with pytest.raises(LaSAError, match="are not from the same export"):
            load(mixed)


def test_large_weights_load_from_the_store_that_the_hubs_cache_shares(twins, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for number, file in enumerate(twins[0].iterdir()):
        (store := tmp_path / "blobs" / str(number)).mkdir(parents=True)
        (snapshot / file.name).symlink_to(shutil.copy(file, store / "hash"))
    assert load(snapshot)("good film") == load(twins[0])("good film")

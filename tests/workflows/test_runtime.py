"""`lasa_runtime` gives the rows that torch gives."""

import configparser
import json
import pickle
import shutil
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import lasa_runtime
from lasa_hf import LaSAError, LaSATokenizer
from lasa_hf.predict.backends.onnx import OnnxBackend
from lasa_hf.predict.backends.onnx_tokenizer import ExportTokenizer
from lasa_hf.predict.export.quantising import quantise
from lasa_hf.terms import set_terms
from lasa_hf.workflows import TrainedModel, export, exporting, load, predict, train
from tests import tiny
from tests.hub_stand_in import HubStandIn
from tests.processes import ROOT, python
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RELEASED = ROOT / "tests/workflows/fixtures/export-1"
LONG = "she moved to new york as well. The film was good, Bob. " * 20
TEXTS = [*tiny.TEXTS, "", " 😀 Bob moved to New York City \ud83d", "[SEP] new york", LONG]
TERMS = {"new york": "LOC", "Bob": "PER"}


def close_to(value):
    if isinstance(value, dict):
        return {name: close_to(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(close_to, value))
    return pytest.approx(value, abs=1e-4, rel=1e-5) if isinstance(value, float) else value


def edited(folder, copy, file, **settings):
    path = Path(shutil.copytree(folder, copy), file)
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return copy


@pytest.fixture(scope="module")
def pair(once, exported, steady_base, encoder_folder):
    """A function from a kind of model to the folders of one and of its export."""

    @once
    def make(folder, kind):
        if kind in ("regression", "tagging"):
            return exported(kind)
        model, output = folder / "model", folder / "export"
        settings = {"bf16": False, "save_strategy": "no", "max_length": 40, "terms": TERMS}
        if kind == "mean":
            train(samples.topics(3), encoder_folder(), model, recipe="few-labels", max_steps=1, **settings)
        elif kind == "entities":
            train(samples.rows(kind), steady_base(), model, max_steps=100, learning_rate=0.01, **settings)
        else:
            AutoModelForSequenceClassification.from_pretrained(encoder_folder("roberta")).save_pretrained(model)
            AutoTokenizer.from_pretrained(encoder_folder("roberta")).save_pretrained(model)
        export(model, output)
        return model, output

    return make


@pytest.mark.parametrize(
    ("kind", "inputs", "options"),
    [
        ("mean", TEXTS, {"top_k": 2, "abstain_below": 0.9, "spans": True, "terms": {"the film": "LOC"}}),
        ("stock", TEXTS, {"top_k": 5}),
        ("regression", [{"sentence1": a, "sentence2": b, "score": 1} for a in TEXTS[-4:] for b in TEXTS], {}),
        ("tagging", TEXTS, {"spans": True}),
        ("tagging", [{"tokens": text.split()} for text in TEXTS], {}),
        ("entities", TEXTS, {"terms": {"new york city": "LOC"}}),
    ],
)
def test_every_task_gives_torchs_rows(pair, kind, inputs, options):
    model, output = pair(kind)
    expected = list(predict(model, inputs, **options))
    assert lasa_runtime.load(output).predict(inputs, **options) == close_to(expected)
    assert list(predict(output, inputs, **options)) == close_to(expected)
    assert kind not in ("tagging", "entities") or len(expected[-1]["entities"]) >= 20


@pytest.mark.parametrize("problem", ["single_label_classification", "multi_label_classification"])
def test_a_long_text_is_read_in_windows(pair, tmp_path, problem):
    folders = []
    for folder in pair("mean"):
        windowed = edited(folder, tmp_path / f"windowed-{folder.name}", "tokenizer_config.json", window_length=30)
        folders.append(edited(windowed, tmp_path / folder.name, "config.json", problem_type=problem))
    texts = ["she was as well. " * 20 + topic * 6 for topic in ("film ", "york ")]
    if problem == "multi_label_classification":  # Each label takes its best window, so that has to be the last.
        texts = ["york york york. " * 20 + end * 2 for end in ("she was as well. ", "york york york. ")]
    rows = lasa_runtime.load(folders[1]).predict(texts, top_k=3)
    assert rows == close_to(list(predict(folders[0], texts, top_k=3)))
    assert rows[0]["top_k"] != rows[1]["top_k"]


def test_a_head_that_reads_no_spans_needs_no_dictionary(pair, tmp_path):
    for kind in ("mean", "tagging"):
        (shutil.copytree(pair(kind)[1], tmp_path / kind) / "dictionary.lasa.gz").unlink()
    assert lasa_runtime.load(tmp_path / "mean").predict(["film film"])[0]["label"] == "film"
    with pytest.raises(LaSAError, match=r"has no dictionary\.lasa\.gz"):
        lasa_runtime.load(tmp_path / "tagging")


def test_terms_are_added_for_a_call_for_a_model_or_in_the_folder(pair, tmp_path):
    folder = shutil.copytree(pair("mean")[1], tmp_path / "export")
    model, added = lasa_runtime.load(folder), {"film": "LOC"}

    def matches(model, **options):
        return [term["text"] for term in model.predict(["Bob in the film"], **options)[0]["terms"]]

    assert (matches(model, terms=added), matches(model)) == (["Bob", "film"], ["Bob"])
    assert matches(pickle.loads(pickle.dumps(lasa_runtime.load(folder, terms=added)))) == ["Bob", "film"]
    set_terms(folder, added)
    assert matches(lasa_runtime.load(folder)) == ["film"]
    with pytest.raises(LaSAError, match="does not know the type 'DRUG'"):
        model.predict(["x"], terms={"x": "DRUG"})


@pytest.mark.parametrize("kind", ["mean", "tagging", "entities"])
def test_in_int8_a_row_does_not_depend_on_its_batch(pair, tmp_path, kind):
    folder = shutil.copytree(pair(kind)[1], tmp_path / "int8")
    quantise(pair(kind)[1] / "model.onnx", folder / "model.onnx", external_weights=False)
    exact, small = (lasa_runtime.load(path)._backend for path in (pair(kind)[1], folder))
    encoded = small.tokenizer(tiny.TEXTS)
    rows = [{name: encoded[name][row] for name in small.model.input_names} for row in range(len(tiny.TEXTS))]
    logits = exact.run(rows)
    largest = np.abs(logits[logits > -1000]).max()  # Without the entity head's impossible spans.
    for row, together in zip(rows, small.run(rows), strict=True):
        (alone,), (reference,) = small.run([row]), exact.run([row])
        np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-4)
        assert 0 < np.abs(alone - reference).max() < 0.05 * largest


def test_int8_covers_a_shared_matrix_and_leaves_what_is_computed_once(tmp_path):
    """As ALBERT uses a layer twice, and as DeBERTa projects both the pieces and its table of positions."""
    graph = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20]>
        layers (float[batch, 3] pieces) => (float[batch, 3] logits, float[1, 3] projected)
        <float[3, 3] layer = {1, 2, 3, 4, -5, 6, 7, 8, -9}, float[1, 3] positions = {1, 2, 3},
         float[3, 3] keys = {1, 2, 3, 4, 5, 6, 7, 8, 9}>
        {
            turned = Transpose<perm = [1, 0]>(layer)
            once = MatMul(pieces, turned)
            logits = MatMul(once, turned)
            normed = Tanh(positions)
            projected = MatMul(normed, keys)
        }""")
    onnx.save(graph, exact := tmp_path / "exact.onnx")
    quantise(exact, small := tmp_path / "small.onnx", external_weights=False)
    result = onnx.load(small).graph
    products = [node.op_type for node in result.node if node.op_type.startswith("MatMul")]
    assert products == ["MatMulIntegerToFloat", "MatMulIntegerToFloat", "MatMul"]
    assert "layer" not in {tensor.name for tensor in result.initializer}
    inputs = {"pieces": np.eye(3, dtype=np.float32)}
    before, after = (onnxruntime.InferenceSession(path).run(["logits"], inputs)[0] for path in (exact, small))
    np.testing.assert_allclose(after, before, atol=0.02 * np.abs(before).max())


def test_a_large_logit_may_differ_in_proportion(pair, monkeypatch, tmp_path):
    model, output = pair("entities")
    monkeypatch.setattr(exporting, "write_graph", lambda *given: shutil.copy(output / "model.onnx", given[2]))
    monkeypatch.setattr("lasa_hf.core.entity_head_lasa._IMPOSSIBLE", -10_000.0625)
    scale = json.loads((model / "config.json").read_text())["entity_calibration"][0]
    assert export(model, tmp_path / "close")["largest_difference"] == pytest.approx(0.0625 * scale, rel=0.05)
    monkeypatch.setattr("lasa_hf.core.entity_head_lasa._IMPOSSIBLE", -10_000.5)
    with pytest.raises(LaSAError, match=r"by 0\.\d+, and 0\.\d+ is allowed"):
        export(model, tmp_path / "far")


def test_only_the_first_int8_exports_keep_whole_batches(tmp_path):
    rows = [{"input_ids": [0] * 90}] * 40
    facts = {"format_version": 1, "int8": True}
    first = edited(RELEASED, tmp_path / "first", "config.json", onnx_export=facts)
    later = edited(RELEASED, tmp_path / "later", "config.json", onnx_export=facts | {"int8_scales": "piece"})
    sizes = [list(map(len, lasa_runtime.load(each, threads=1)._backend.like_lengths(rows))) for each in (first, later)]
    assert sizes == [[32, 8], [2] * 20]


def test_export_measures_its_loss(pair, lasa, monkeypatch):
    model, output = pair("mean")
    monkeypatch.setattr(exporting, "write_graph", lambda *given: shutil.copy(output / "model.onnx", given[2]))
    data = samples.write_csv("checked.csv", samples.topics(4, seed=1))
    printed = lasa("export", model, "small", "--int8", "--data", data)
    expected = {"rows": 12, "metric": "accuracy", "model": 1.0, "export": 1.0, "loss": 0.0, "changed_rows": 0}
    assert json.loads(printed.out)["scores"] == expected
    assert "On 12 rows, accuracy goes from 1.0000 to 1.0000." in printed.err

    monkeypatch.setattr(OnnxBackend, "run", lambda _, batch: np.zeros((len(batch), 3)))
    with warnings.catch_warnings(action="default"):
        printed = lasa("export", model, "ruined", "--int8", "--data", data)
    assert json.loads(printed.out)["scores"] == close_to(
        expected | {"export": 1 / 3, "loss": 2 / 3, "changed_rows": 8}
    )
    assert "The export loses 66.7 points of accuracy" in printed.err
    assert "missing.csv does not exist" in lasa("export", model, "none", "--data", "missing.csv", status=1).err
    assert "--text says how to read --data" in lasa("export", model, "none", "--text", "a", status=1).err
    monkeypatch.setattr("lasa_hf.predict.export.quantising._STEPS", 0.4)  # Which rounds every vector to zero.
    assert "not numbers. Export it without --int8" in lasa("export", model, "none", "--int8", status=1).err
    assert not Path("none").exists()


def test_threads_share_a_model(pair):
    model = lasa_runtime.load(pair("tagging")[1])
    calls = [[text] if number % 2 else [text.split()] for number, text in enumerate(TEXTS * 6)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.predict, calls)) == list(map(model.predict, calls))


def test_threads_share_a_stock_tokenizer(pair, monkeypatch):
    model = load(pair("stock")[0])
    expected, set_up = model([LONG]), type(model.tokenizer).set_truncation_and_padding

    def giving_way(*arguments, **options):
        set_up(*arguments, **options)
        time.sleep(0.002)  # So that another thread sets its own length before this one encodes.

    monkeypatch.setattr(type(model.tokenizer), "set_truncation_and_padding", giving_way)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model, [[LONG]] * 24)) == [expected] * 24


def test_a_released_export_opens_and_none_of_its_code_runs(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "export")
    (folder / "auto_lasa.py").write_text("raise SystemExit('This ran.')")
    expected = json.loads((folder / "expected.json").read_text())
    (tmp_path / "texts.jsonl").write_text("\n".join(json.dumps({"text": row["text"]}) for row in expected))
    script = """
import json, os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY")
import lasa_runtime
from lasa_cli.main import main
print(json.dumps(lasa_runtime.load("org/export", revision="v1").predict(map(json.loads, open("texts.jsonl")))))
assert main(["predict", "export", "texts.jsonl"]) == 0
assert main(["predict", "org/export", "texts.jsonl", "--revision=v1"]) == 0
assert not {"torch", "transformers", "datasets", "pandas", "auto_lasa"} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    with HubStandIn() as hub:
        hub.repos["org/export"] = {}
        hub.revisions["org/export", "v1"] = {file.name: file.read_bytes() for file in folder.iterdir()}
        printed = python("-c", script, cwd=tmp_path, env=hub.environment(tmp_path / "home")).stdout
    called, *written = map(json.loads, printed.splitlines())
    assert called + written == close_to(expected * 3)
    assert not list((tmp_path / "home").rglob("*.py"))


def test_the_forms_of_input(pair):
    model, pairs = lasa_runtime.load(RELEASED), lasa_runtime.load(pair("regression")[1])
    rows = model.predict(tiny.TEXTS)
    assert model.predict([]) == []
    for inputs in (np.array(tiny.TEXTS), iter(tiny.TEXTS), pd.Series(tiny.TEXTS), pd.DataFrame({"text": tiny.TEXTS})):
        assert model.predict(inputs) == rows
    from_frame, plain = [{"text": pd.NA}, {"text": np.array(["a", "b"])}], [{"text": None}, {"text": ["a", "b"]}]
    assert list(predict(RELEASED, from_frame)) == model.predict(plain)
    assert [row["score"] for row in model.predict(from_frame)] == [row["score"] for row in model.predict(plain)]
    kept, mixed, _ = model.predict([{"text": tiny.TEXTS[0], "label": "old"}, ("a", "b"), "a"])
    assert kept == close_to(rows[0] | {"input_label": "old"})
    assert mixed == close_to(next(predict(RELEASED, [{"text": "a", "text_pair": "b"}])))
    forms = [("a", "good"), {"text": "a", "text_pair": "good"}, {"sentence2": "good", "sentence1": "a"}]
    assert len({round(row["score"], 1) for row in pairs.predict([*forms, np.array(forms[0])])}) == 1


@pytest.mark.parametrize("kind", ["mean", "tagging", "entities"])
def test_words_in_an_array_or_a_tuple_are_read_as_in_a_list(pair, kind):
    model, words = lasa_runtime.load(pair(kind)[1]), LONG.split()[:6]
    forms = [words, tuple(words), np.array(words), np.array(words, dtype=object)]
    listed, *others = (model.predict([{"text": form}], spans=True)[0] | {"text": ""} for form in forms)
    assert others == [listed] * 3


def test_the_runtimes_distribution_agrees_with_the_full_one():
    full, light = configparser.ConfigParser(), configparser.ConfigParser()
    full.read(ROOT / "setup.cfg")
    light.read(ROOT / "runtime/setup.cfg")

    def requirements(setup):
        return set(" ".join([setup["options"]["install_requires"], *setup["options.extras_require"].values()]).split())

    assert light["metadata"]["version"] == full["metadata"]["version"]
    assert requirements(light) <= requirements(full)
    patterns = light["options.package_data"]["*"].split(", ")
    data = full["options.package_data"].values()
    assert [name for name in data if not any(map(Path(name).match, patterns))] == []


@pytest.mark.parametrize(
    ("kind", "inputs", "options", "message"),
    [
        ("mean", "One text.", {}, "One text. does not exist"),
        ("mean", 7, {}, "or a list, not int"),
        ("mean", ["a", 1.5], {}, "row 2: expected a text or a dict, not float"),
        ("tagging", [["a", 1]], {}, "expected a text, a list of words or a dict, not a list with int in it"),
        ("entities", [("a", "b")], {}, "expected a text or a dict, not a list of 2 texts"),
        ("regression", [["a"]], {}, "expected a pair or a dict, not a list of 1 text"),
        ("mean", [{"text": {"a": 1}}], {}, "expected text in 'text'"),
        ("mean", [("a", "b")], {}, "takes one text to a row"),
        ("mean", ["a"], {"top_k": 0}, "`top_k` has to be"),
        ("mean", ["a"], {"batch_size": 0}, "`batch_size` has to be"),
        ("regression", ["a"], {}, "too few columns for two texts"),
        ("entities", ["a"], {"abstain_below": 0.5}, "for a model that labels whole texts"),
        ("stock", ["a"], {"spans": True}, "has no spans"),
    ],
)
def test_mistaken_inputs_are_named(pair, kind, inputs, options, message):
    with pytest.raises(LaSAError, match=message):
        lasa_runtime.load(pair(kind)[1]).predict(inputs, **options)


@pytest.mark.parametrize(
    "name", ["config.json", "model.onnx", "tokenizer.json", "tokenizer_config.json", "terms.lasa.gz"]
)
def test_a_damaged_or_missing_file_is_named(pair, tmp_path, name):
    file = shutil.copytree(pair("mean")[1], tmp_path / "export") / name
    for damage in (lambda: file.write_bytes(file.read_bytes()[:40]), lambda: file.write_text("[]"), file.unlink):
        damage()
        with pytest.raises(LaSAError, match=name):
            lasa_runtime.load(file.parent)


def test_there_is_one_model_and_one_load():
    assert (lasa_runtime.load, lasa_runtime.Model) == (load, TrainedModel)


def test_an_export_has_what_a_checkpoint_has(pair):
    model, exported = (load(folder, terms={"film": "LOC"}) for folder in pair("mean"))
    text, rows = "Bob in the film", samples.topics(2)
    assert exported(text) == close_to(model(text))
    assert exported([{"body": text}]) == close_to(model([{"body": text}]))
    assert exported.evaluate(rows) == close_to(model.evaluate(rows))
    assert exported.explain(text).to_dict() == close_to(model.explain(text).to_dict())
    assert exported.tokenizer(text) == model.tokenizer(text)


def test_a_stock_export_may_need_transformers_for_its_tokenizer(pair, tmp_path):
    folder = shutil.copytree(pair("stock")[1], tmp_path / "export")
    AutoTokenizer.from_pretrained(folder).backend_tokenizer.model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    assert load(folder)(tiny.TEXTS) == close_to(load(pair("stock")[0])(tiny.TEXTS))


def test_what_cannot_be_loaded_is_refused(pair, tmp_path, monkeypatch):
    with pytest.raises(LaSAError, match="`threads` is for an export"):
        load(pair("mean")[0], threads=1)
    with pytest.raises(LaSAError, match="runs on the CPU"):
        load(RELEASED, device="cuda")
    with pytest.raises(LaSAError, match="Upgrade"):
        lasa_runtime.load(edited(RELEASED, tmp_path / "newer", "tokenizer_config.json", format_version=3))
    with pytest.raises(LaSAError, match=r"`id2label` in the config .* lacks '0'"):
        lasa_runtime.load(edited(RELEASED, tmp_path / "from-1", "config.json", id2label={1: "a", 2: "b"}))
    with pytest.raises(LaSAError, match="`threads` has to be"):
        lasa_runtime.load(RELEASED, threads=0)
    checkpoint = pair("mean")[0]
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(LaSAError, match="not an ONNX export"):
        load(checkpoint)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_the_light_tokenizer_equals_the_full_one(encoder_folder, tmp_path, architecture, side):
    settings = {"terms": TERMS, "max_spans": 5, "truncation_side": side}
    full = LaSATokenizer.from_encoder_pretrained(encoder_folder(architecture), tiny.dictionary(), **settings)
    full.save_pretrained(tmp_path)
    light = ExportTokenizer(tmp_path, is_lasa=True, reads_spans=True)
    texts = [*tiny.TEXTS, "", f"new {full.sep_token} york {full.unk_token} 😀 Bob", LONG]
    cut = {"truncation": True, "max_length": 12}
    windows = cut | {"return_overflowing_tokens": True, "stride": 2}
    for columns, options in (
        ([texts], {"add_special_tokens": False, "return_offsets_mapping": True}),
        ([texts, texts[::-1]], cut),
        ([texts], windows),
        ([[text.split() or [""] for text in texts]], windows | {"is_split_into_words": True}),
        ([texts], cut),
    ):
        expected, found = full(*columns, **options), light(*columns, **options)
        assert {name: found[name] for name in expected} == dict(expected)
    assert list(map(light.segment, texts)) == list(map(full.segment, texts))


def test_a_model_pickles_as_its_path_and_loads_once(pair, monkeypatch, tmp_path):
    for open_it, folder in zip((load, lasa_runtime.load), pair("mean"), strict=True):
        monkeypatch.chdir(shutil.copytree(folder, tmp_path / folder.name).parent)
        model = open_it(folder.name)
        pickled, rows = pickle.dumps(model), model.predict(tiny.TEXTS)
        assert len(pickled) < 1000
        assert pickle.dumps(model) == pickled
        monkeypatch.chdir(ROOT)
        one, other = pickle.loads(pickled), pickle.loads(pickled)
        assert one.predict(tiny.TEXTS) == rows
        assert one._backend is other._backend is not model._backend
        # Or `datasets.map` would give the old model's answers from its cache.
        set_terms(tmp_path / folder.name, {"film": "LOC"})
        assert pickle.loads(pickle.dumps(open_it(tmp_path / folder.name)))._backend is not one._backend

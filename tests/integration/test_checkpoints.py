"""Checkpoints in a fresh process, with the package and without it."""

import ast
import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
from datasets.fingerprint import Hasher
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.dynamic_module_utils import get_relative_import_files

from lasa_hf.core.checkpoint_lasa import keep_export_code
from lasa_hf.workflows import init_checkpoint
from tests import tiny
from tests.processes import ROOT, WITHOUT_PACKAGE, forked_python, python

CODE = sorted((ROOT / "lasa_hf").glob("*/*_lasa.py"), key=lambda path: path.name)
CORE = [path for path in CODE if path.name != "auto_export_lasa.py"]

LOAD_AND_SAVE = f"""
import json, sys
from datasets.fingerprint import Hasher
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers import AutoModelForMaskedLM, AutoModelForQuestionAnswering

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1], trust_remote_code=True)
logits = model(**tokenizer({tiny.TEXTS!r}, padding=True, return_tensors="pt")).logits
model.save_pretrained(sys.argv[2])
tokenizer.save_pretrained(sys.argv[2])
for other in (AutoModelForMaskedLM, AutoModelForQuestionAnswering):
    try:
        sys.exit(f"Loaded as {{type(other.from_pretrained(sys.argv[1], trust_remote_code=True))}}")
    except ValueError as error:
        assert "Unrecognized configuration class" in str(error)
exported = AutoTokenizer.from_pretrained("export", trust_remote_code=True)
assert exported("in New York") == tokenizer("in New York")
modules = [type(each).__module__.split(".")[0] for each in (tokenizer, model, model.config, exported)]
print(json.dumps({{"logits": logits.tolist(), "modules": modules, "fingerprint": Hasher.hash(tokenizer)}}))
"""


def logits_of(folder):
    batch = AutoTokenizer.from_pretrained(folder)(tiny.TEXTS, padding=True, return_tensors="pt")
    return AutoModelForSequenceClassification.from_pretrained(folder)(**batch).logits


@pytest.fixture
def trained(base_folder, tmp_path):
    for auto in (AutoTokenizer, AutoModelForSequenceClassification):
        auto.from_pretrained(base_folder("roberta")).save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


def test_save_move_load_and_save_again(trained, tmp_path):
    expected = logits_of(trained)
    trained.rename(tmp_path / "moved")
    # Without the package, Transformers takes only the modules that the entry module reaches, so only those are saved.
    entry = tmp_path / "moved/auto_lasa.py"
    reached = {Path(path).name for path in [entry, *get_relative_import_files(entry)]}
    assert {"modeling_lasa.py", "tokenization_lasa.py"} < reached
    keep_export_code(shutil.copytree(tmp_path / "moved", tmp_path / "export"))
    assert not list(tmp_path.glob("export/*modeling_lasa.py"))
    steps = [(WITHOUT_PACKAGE, "moved", "second", "transformers_modules"), ("", "second", "third", "lasa_hf")]
    for prelude, source, target, module in steps:
        result = json.loads(forked_python("-c", prelude + LOAD_AND_SAVE, source, target, cwd=tmp_path).stdout)
        assert result["modules"] == [module] * 4
        torch.testing.assert_close(torch.tensor(result["logits"]), expected)
        code = reached if prelude else [path.name for path in CORE]
        for name in ["config.json", "tokenizer.json", "dictionary.lasa.gz", *code]:
            assert (tmp_path / target / name).read_bytes() == (tmp_path / "moved" / name).read_bytes(), name
    assert torch.equal(logits_of(tmp_path / "third"), expected)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        tokenizer = AutoTokenizer.from_pretrained("second", trust_remote_code=True, local_files_only=True)
    assert Hasher.hash(tokenizer) == result["fingerprint"]


def test_a_broken_install_is_not_hidden_by_the_copy(trained, tmp_path):
    (tmp_path / "lasa_hf.py").write_text("import a_missing_dependency")
    result = python(trained / "auto_lasa.py", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}, check=False)
    assert result.stderr.strip().endswith("No module named 'a_missing_dependency'")


def test_what_a_checkpoint_holds(trained):
    data = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "dictionary.lasa.gz"}
    assert {path.name for path in trained.iterdir()} == data | {path.name for path in CORE}


@pytest.mark.parametrize("auto", [AutoTokenizer, AutoModelForSequenceClassification])
def test_the_model_and_the_tokenizer_each_write_the_code(base_folder, tmp_path, auto):
    auto.from_pretrained(base_folder()).save_pretrained(tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*.py")) == [path.name for path in CORE]


def test_saving_over_an_older_release_deletes_its_modules_and_no_others(trained):
    older = {
        "auto_lasa": "    from .retired_lasa import x",
        "retired_lasa": "from .gone_lasa import x",
        "gone_lasa": "",
    }
    for name, code in (older | {"my_lasa": "from .modeling_lasa import x"}).items():
        (trained / f"{name}.py").write_text(code)
    AutoTokenizer.from_pretrained(trained).save_pretrained(trained)
    assert {path.name for path in trained.glob("*.py")} == {"my_lasa.py", *(path.name for path in CORE)}


@pytest.mark.parametrize("path", CODE, ids=lambda path: path.name)
def test_the_copied_code_needs_only_torch_and_transformers(path):
    required = {"huggingface_hub", "numpy", "regex", "safetensors", "tokenizers"}  # By Transformers.
    allowed = sys.stdlib_module_names | required | {"torch", "transformers"}
    if path.parent.name == "entries":
        allowed |= {"lasa_hf"}
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            assert {alias.name.split(".")[0] for alias in node.names} <= allowed
        elif isinstance(node, ast.ImportFrom) and node.level:
            assert node.level == 1
            assert ROOT / f"lasa_hf/core/{node.module}.py" in CORE
        elif isinstance(node, ast.ImportFrom):
            assert node.module.split(".")[0] in allowed


def test_a_failed_init_leaves_nothing(encoder_folder, tmp_path):
    shutil.copytree(encoder_folder(), tmp_path / "encoder", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(ValueError, match="has no tokenizer files"):
        init_checkpoint(tmp_path / "encoder", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["encoder"]

"""Our example scripts, the calls of `run_glue.py`, and Transformers' own scripts byte for byte."""

import json
import os
import runpy
import sys
from pathlib import Path

import pytest
from transformers import AutoTokenizer, pipeline

from benchmarks.offline_glue import copy_metrics, write_task
from lasa_cli.main import main
from tests.processes import ROOT, forked_python, python
from tests.tiny import TEXTS

SENTENCES = [{"sentence": text, "label": index % 2, "idx": index} for index, text in enumerate(TEXTS * 2)]
TAGGED = [
    {"tokens": text.split(), "ner_tags": ["B-LOC" if word == "New" else "O" for word in text.split()]}
    for text in TEXTS * 2
]
TRAINER = "--do_train --do_eval --max_steps 2 --use_cpu"
FILES = "--train_file train.json --validation_file validation.json"
# Each script's folder, rows and arguments.
UPSTREAM = {
    "run_glue.py": ("text-classification", SENTENCES, f"{TRAINER} --task_name cola --max_seq_length 32"),
    "run_glue_no_trainer.py": ("text-classification", SENTENCES, "--task_name cola --max_train_steps 2"),
    "run_classification.py": ("text-classification", SENTENCES, f"{TRAINER} {FILES} --text_column_names sentence"),
    "run_ner.py": ("token-classification", TAGGED, f"{TRAINER} {FILES}"),
}


def write_splits(folder, rows, suffix):
    lines = "".join(f"{json.dumps(row)}\n" for row in rows)
    for split in ("train", "validation"):
        (folder / f"{split}{suffix}").write_text(lines)
    return lines


def listed_base(encoder_folder, folder):
    (folder / "terms.tsv").write_text("New York\tLOC\n")
    assert main(["init", encoder_folder("roberta"), str(folder / "base"), "--terms", str(folder / "terms.tsv")]) == 0
    return folder / "base"


def assert_trained(output, start, task):
    pipe = pipeline(task, str(output), device="cpu")
    before = type(pipe.model).from_pretrained(start)
    assert type(pipe.tokenizer) is type(AutoTokenizer.from_pretrained(start))
    assert not pipe.model.get_input_embeddings().weight.equal(before.get_input_embeddings().weight)
    if getattr(before, "term_layer", None):
        assert any(tensor.any() for tensor in pipe.model.term_layer.state_dict().values())
    assert pipe(TEXTS[0], **({"ignore_labels": []} if task == "token-classification" else {}))


@pytest.mark.parametrize("kind", ["lasa", "plain", "listed"])
@pytest.mark.parametrize(
    ("script", "task", "rows", "arguments", "metric"),
    [
        ("glue.py", "text-classification", SENTENCES, ["--task", "cola"], "eval_matthews"),
        ("ner.py", "token-classification", TAGGED, [], "eval_f1"),
    ],
)
def test_our_examples(base_folder, encoder_folder, tmp_path, monkeypatch, kind, script, task, rows, arguments, metric):
    write_splits(tmp_path, rows, ".jsonl")
    model = (
        listed_base(encoder_folder, tmp_path)
        if kind == "listed"
        else base_folder()
        if kind == "lasa"
        else encoder_folder()
    )
    common = ["--model", model, "--data_dir", tmp_path, "--output_dir", tmp_path / "out", "--max_steps", 2]
    monkeypatch.setattr(sys, "argv", [script, *map(str, common), *arguments])
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert metric in json.loads((tmp_path / "out/eval_results.json").read_text())
    assert_trained(tmp_path / "out", model, task)


@pytest.mark.parametrize(
    ("task", "columns", "labels", "route", "padded"),
    [
        ("cola", ["sentence"], ["unacceptable", "acceptable"], "remote code", True),
        ("mnli", ["premise", "hypothesis"], ["entailment", "neutral", "contradiction"], "lasa run", False),
        ("stsb", ["sentence1", "sentence2"], [0.0, 1.5, 3.0], "lasa run", True),
    ],
)
def test_the_calls_of_run_glue_train_a_model(base_folder, tmp_path, monkeypatch, task, columns, labels, route, padded):
    rows = [
        {**dict(zip(columns, (TEXTS[index], TEXTS[3]), strict=False)), "label": label, "idx": index}
        for index, label in enumerate(labels)
    ]
    write_splits(tmp_path, rows * 2, ".json")
    command = [str(Path(__file__).with_name("glue_calls.py")), "--model_name_or_path", base_folder("roberta")]
    command += f"--task_name {task} --train_file train.json --pad_to_max_length {padded} --output_dir out".split()
    command += ["--max_steps=80", "--learning_rate=0.01", "--use_cpu"]
    if route == "remote code":
        forked_python(*command, "--trust_remote_code", cwd=tmp_path)
    else:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [])
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
        assert main(["run", *command]) == 0

    output = tmp_path / "out"
    assert json.loads((output / "all_results.json").read_text())["eval_error"] < 0.4
    assert f"GLUE {task.upper()}" in (output / "README.md").read_text()
    assert_trained(output, base_folder("roberta"), "text-classification")
    pipe = pipeline("text-classification", str(output), device="cpu", function_to_apply="none")
    found = pipe([dict(zip(("text", "text_pair"), map(row.get, columns), strict=False)) for row in rows])
    predictions = json.loads((output / "predictions.json").read_text())[: len(rows)]
    if task == "stsb":
        assert [each["score"] for each in found] == pytest.approx(predictions, abs=1e-4)
    else:
        assert [each["label"] for each in found] == [pipe.model.config.id2label[n] for n in predictions]
        assert predictions == list(range(len(labels)))


@pytest.mark.skipif("TRANSFORMERS_EXAMPLES" not in os.environ, reason="TRANSFORMERS_EXAMPLES is not set")
@pytest.mark.parametrize("route", ["remote code", "lasa run", "with a list"])
@pytest.mark.parametrize("script", UPSTREAM)
def test_upstream_scripts(base_folder, encoder_folder, tmp_path, script, route):
    task, rows, arguments = UPSTREAM[script]
    lines = write_splits(tmp_path, rows, ".json")
    write_task(tmp_path, "cola", lines, lines)
    # Without this, the scripts fetch their metrics from the Hub.
    offline = "EVALUATE_METRICS" in os.environ
    if offline:
        copy_metrics(tmp_path, Path(os.environ["EVALUATE_METRICS"]))

    path = Path(os.environ["TRANSFORMERS_EXAMPLES"], task, script).resolve()
    command = [path, "--trust_remote_code"] if route == "remote code" else ["-m", "lasa_cli", "run", path]
    if route == "remote code" and script == "run_glue_no_trainer.py":
        command.append("True")
    model = listed_base(encoder_folder, tmp_path) if route == "with a list" else base_folder("roberta")
    arguments = [*arguments.split(), "--model_name_or_path", model, "--output_dir", "out"]
    env = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": str(int(offline))}
    python(*command, *arguments, cwd=tmp_path, env=env)
    assert json.loads((tmp_path / "out/all_results.json").read_text())
    assert_trained(tmp_path / "out", model, task)

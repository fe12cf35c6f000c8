"""The keys of what each job returns, and the members of the objects among that."""

from itertools import pairwise

from transformers import AutoModelForSequenceClassification, AutoTokenizer

from lasa_hf.workflows import compare, evaluate, explain, export, predict, pretrain, rank_phrases, train
from tests.released.files import COMPARISON, DICTIONARY, ENCODER, FIXTURES
from tests.released.signatures import describe_class
from tests.workflows import samples

TASKS = ["classes", "multi-label", "regression", "tagging"]
# A model this raw still makes mistakes and finds entities, so no list in a result is empty.
_BRIEF = {"max_steps": 1, "bf16": False, "max_length": 40, "batch_size": 4}


def describe_keys(value, path):
    described = {path: {}}
    if isinstance(value, dict):
        for key, item in value.items():
            described |= describe_keys(item, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            described |= describe_keys(item, f"{path}[]")
    return described


def _task(task, folder):
    rows = samples.rows(task, 40)
    # With their neighbours' labels, since even a raw model may get these rows right.
    mixed = [a | {"labels": b["labels"]} for a, b in pairwise(rows)] if task == "multi-label" else rows
    results = {
        "train": train(rows, ENCODER, folder / "model", dictionary=DICTIONARY, **_BRIEF),
        "evaluate": evaluate(folder / "model", mixed),
        "predict": list(predict(folder / "model", rows, spans=True)),
    }
    return describe_keys(results, task)


def _compare(folder):
    report = compare(COMPARISON / "reviews.csv", ENCODER, folder / "out", seeds=2, dictionary=DICTIONARY, **_BRIEF)
    return describe_keys(report, "compare")


def _explain(folder):
    model, text = FIXTURES / "format-1/bert", "She moved to New York."
    network = AutoModelForSequenceClassification.from_pretrained(model)
    explanation = explain(network, AutoTokenizer.from_pretrained(model), text)
    ranking = rank_phrases(model, [text, "The film was bad"])
    described = describe_keys(explanation.to_dict(), "explain") | describe_keys(ranking.to_dict(), "rank_phrases")
    for part in (explanation, explanation.spans[0], ranking, max(ranking.toward.values(), key=len)[0]):
        described |= describe_class(type(part), type(part).__name__)
    return described


def _export(folder):
    return describe_keys(export(FIXTURES / "format-1/bert", folder / "out", int8=True), "export")


def _pretrain(folder):
    return describe_keys(pretrain(COMPARISON / "reviews.csv", ENCODER, folder / "out", **_BRIEF), "pretrain")


_OTHER_JOBS = {"compare": _compare, "explain": _explain, "export": _export, "pretrain": _pretrain}
JOBS = [*TASKS, *_OTHER_JOBS]


def describe_outputs(job, folder):
    return _task(job, folder) if job in TASKS else _OTHER_JOBS[job](folder)

"""This benchmark's tables in docs/results.md. A dash stands for a run that is not finished."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

from ..pages import Summary, fill_page, markdown_table, seed_runs, spread
from .corpora import CORPORA
from .jobs import FEW_CLASSES, INTENTS, MULTI_LABEL, UNRELATED, WITH_SPANS

_NONE = "–"
# The model that each is set beside, and what is added to the data's title.
_POOLS = {
    "pool": ("auto", ""),
    "quick-pool": ("auto", ", with `--no-estimate`"),
    "skewed-pool": ("auto", ", skewed texts"),
    "foreign-pool": ("auto", ", half of the texts foreign"),
    "names-pool": ("names", ", but only the labels' names"),
}


def _percent(values: Sequence[float]) -> str:
    return spread(values) if values else _NONE


def _score(summary: Summary, name: str, key: str = "accuracy") -> str:
    return _percent([run[key] for run in seed_runs(summary, name)])


def _mean(summary: Summary, name: str, key: str, form: str) -> str:
    values = [run[key] for run in seed_runs(summary, name) if key in run]
    return format(fmean(values), form) if values else _NONE


def _accuracy(summary: Summary) -> str:
    models = ("auto", "setfit", "stock", "names", "larger")
    rows = (
        [CORPORA[name].title, *(_score(summary, f"{name}.{model}") for model in models)]
        for name in (*sorted(INTENTS, key=lambda name: name.split("-")[0]), *FEW_CLASSES)
    )
    return markdown_table(["Accuracy", "lasa_hf", "SetFit", "Plain fine-tuning", "Names only", "On MPNet"], rows)


def _time(summary: Summary) -> str:
    rows = (
        [
            CORPORA[name].title,
            *(_mean(summary, f"{name}.{model}", "cpu_seconds", ",.0f") for model in ("auto", "setfit")),
        ]
        for name in (*INTENTS, *FEW_CLASSES, MULTI_LABEL)
    )
    return markdown_table(["CPU-seconds", "lasa_hf", "SetFit"], rows)


def _scores(summary: Summary) -> str:
    rows = (
        [CORPORA[name].title, *(_mean(summary, f"{name}.{model}", "ece", ".3f") for model in ("auto", "setfit"))]
        for name in (*INTENTS, *FEW_CLASSES)
    )
    return markdown_table(["Calibration error", "lasa_hf", "SetFit"], rows)


def _unrelated(summary: Summary) -> str:
    rows = []
    for name, key in product(UNRELATED, ("score", "confidence")):
        if runs := [run["unrelated"][key] for run in seed_runs(summary, f"{name}.auto") if "unrelated" in run]:
            areas, *shares = zip(*runs, strict=True)
            rows.append([CORPORA[name].title, f"`{key}`", f"{fmean(areas):.3f}", *map(spread, shares)])
    return markdown_table(["Model", "Abstaining by", "AUROC", "Own texts answered", "Unrelated ones answered"], rows)


def _multi_label(summary: Summary) -> str:
    keys, baseline = ("micro_f1", "macro_f1"), seed_runs(summary, f"{MULTI_LABEL}.logistic")
    rows = [["lasa_hf", *(_score(summary, f"{MULTI_LABEL}.auto", key) for key in keys)]]
    for strength in baseline[0] if baseline else ():
        cells = (_percent([run[strength][key] for run in baseline]) for key in keys)
        rows.append([f"Frozen, logistic regression, {strength}", *cells])
    return markdown_table([CORPORA[MULTI_LABEL].title, "Micro F1", "Macro F1"], rows)


def _spans(summary: Summary) -> str:
    rows = []
    for name in WITH_SPANS:
        pairs = list(zip(*(seed_runs(summary, f"{name}.{model}") for model in ("auto", "spans")), strict=False))
        cells = (_percent([pair[side]["accuracy"] for pair in pairs]) for side in (0, 1))
        rows.append([CORPORA[name].title, *cells])
    return markdown_table(["Accuracy, on the same seeds", "The mean alone", "With the LaSA head"], rows)


def _pool(summary: Summary) -> str:
    rows = []
    for (model, (baseline, note)), name in product(_POOLS.items(), CORPORA):
        if pairs := list(zip(*(seed_runs(summary, f"{name}.{each}") for each in (baseline, model)), strict=False)):
            key = "micro_f1" if name == MULTI_LABEL else "accuracy"
            scores = (_percent([pair[side][key] for pair in pairs]) for side in (0, 1))
            seconds = _mean(summary, f"{name}.{model}", "cpu_seconds", ",.0f")
            rows.append([CORPORA[name].title + note, str(len(pairs)), *scores, seconds])
    return markdown_table(["Data", "Seeds", "Without the texts", "With them", "CPU-seconds"], rows)


def _new_label(summary: Summary) -> str:
    stages = {"first": "Nothing", "each": "Four rows of each label", "alone": "Four rows of the new label only"}
    runs = seed_runs(summary, "new-label.auto")
    rows = (
        [title, *(_percent([run[stage][side] for run in runs]) for side in ("old", "new"))]
        for stage, title in stages.items()
    )
    return markdown_table(["Trained further on", "Old labels", "New label"], rows)


_TABLES = {
    "accuracy": _accuracy,
    "time": _time,
    "scores": _scores,
    "unrelated": _unrelated,
    "multi-label": _multi_label,
    "pool": _pool,
    "spans": _spans,
    "new-label": _new_label,
}


def write_page(summary: Summary) -> None:
    fill_page("few_labels", _TABLES, summary)

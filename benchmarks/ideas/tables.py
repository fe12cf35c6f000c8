"""The tables of docs/results.md, from the saved summaries."""

import json
import re
from statistics import fmean
from typing import Any

from lasa_hf.core.files_lasa import write_atomically

from ..reproduction.formatting import lead_text, markdown_table, task_title
from ..reproduction.page import PAGE as REPRODUCTION_PAGE
from .studies import ALIGNED, PAPER, PLAIN, SHOTS, STUDIES, UNSEGMENTED
from .summary import CONSTANT, CONTROL, MEAN, summary_file

PAGE = REPRODUCTION_PAGE.with_name("results.md")

_BLOCK = re.compile(r"(<!-- benchmarks\.ideas: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_IDEAS = {
    CONSTANT: "None: the commonest label for every row",
    PLAIN: "The stock head",
    PAPER: "The paper's head",
    "token-path": "A third convolution, over tokens, beside the spans",
    "open-windows": "Windows that cross span edges",
    "aligned": "Pairs compared, through a layer of their own",
    "aligned-directly": "**Pairs compared, in the second convolution**",
    "span-dropout": "A tenth of the span vectors dropped",
    "normalised": "Span and sentence vectors normalised",
    "mean": "The mean across spans beside the maximum",
    "content-phrases": "No phrase with a stop word at its edge",
    "combined": "The bold one with the token path, normalising and the mean",
}
_SETTINGS = {"lora": "LoRA, CoLA", **{name: f"{shots} examples a class, SST-2" for name, shots in SHOTS.items()}}


def _summary(name: str) -> dict[str, Any] | None:
    file = summary_file(STUDIES[name])
    return json.loads(file.read_bytes()) if file.exists() else None


def _score(figures: dict[str, Any]) -> str:
    return f"{100 * figures['score']:.1f}"


def _lead(figures: dict[str, Any], over: str) -> str:
    lead = figures["leads"].get(over)
    return lead_text(*lead) if lead else ""


def _screening(summary: dict[str, Any]) -> str:
    header = ("Head", *(task_title(task) for task in summary if task != MEAN), "Mean")
    rows = (
        (
            title,
            *(_score(arms[arm]) for arms in summary.values()),
            *(_lead(summary[MEAN][arm], over) for over in (PAPER, CONTROL)),
        )
        for arm, title in _IDEAS.items()
    )
    return markdown_table((*header, "Less the paper's", "Less its control"), rows)


def _survivor(summaries: dict[str, dict[str, Any]]) -> str:
    """A row for each title, from the figures of its arms."""
    titles = {PLAIN: "Plain", PAPER: "`cnn-cnn`", ALIGNED: f"`{ALIGNED}`", ALIGNED + UNSEGMENTED: "Its control"}
    shown = [arm for arm in titles if all(arm in arms for arms in summaries.values())]
    leads = {
        (PAPER, PLAIN): "`cnn-cnn` less plain",
        (ALIGNED, PLAIN): f"`{ALIGNED}` less plain",
        (ALIGNED, PAPER): "Less `cnn-cnn`",
        (ALIGNED, CONTROL): "Less its control",
    }
    pairs = [pair for pair in leads if {*pair} <= {*shown, CONTROL}]
    rows = (
        (title, *(_score(arms[arm]) for arm in shown), *(_lead(arms[arm], over) for arm, over in pairs))
        for title, arms in summaries.items()
    )
    return markdown_table(("", *map(titles.__getitem__, shown), *map(leads.__getitem__, pairs)), rows)


def _dropout(arms: dict[str, Any]) -> str:
    runs = (STUDIES["dropout"].report("stsb") or {})["runs"]
    rows = (
        (
            f"`{arm}`",
            _score(figures),
            _lead(figures, PLAIN),
            f"{fmean(run['metrics']['rmse'] for run in runs if run['arm'] == arm):.2f}",
        )
        for arm, figures in arms.items()
        if arm != CONSTANT
    )
    return markdown_table(("Arm", "Pearson", "Less plain", "RMSE"), rows)


def _settings() -> str:
    rows = (
        (
            title,
            *(_score(summary[MEAN][arm]) for arm in (PLAIN, PAPER, PAPER + UNSEGMENTED)),
            *(_lead(summary[MEAN][PAPER], over) for over in (PLAIN, CONTROL)),
        )
        for name, title in _SETTINGS.items()
        if (summary := _summary(name))
    )
    header = ("", "Plain", "LaSA", "Its control", "LaSA less plain", "Less its control")
    return markdown_table(header, rows)


def _table(name: str) -> str:
    if name == "settings":
        return _settings()
    if (summary := _summary(name)) is None:
        return "Not run."
    if name == "frozen":
        return _screening(summary)
    if name == "dropout":
        return _dropout(summary["stsb"])
    return _survivor({"Mean" if task == MEAN else task_title(task): arms for task, arms in summary.items()})


def page() -> str:
    """The page as it is, with its marked blocks written anew."""
    return _BLOCK.sub(lambda block: f"{block[1]}\n{_table(block[2])}\n\n{block[3]}", PAGE.read_text(encoding="utf-8"))


def write_page() -> None:
    write_atomically(PAGE, page().encode())

"""The tables and the plots in docs/results.md, from the saved summaries."""

from collections.abc import Iterator
from typing import Any

from lasa_hf.core.files_lasa import write_atomically

from ..pages import PAGE, fill_blocks, markdown_table
from .claims import judged_claims
from .experiments import EXPERIMENTS, FROZEN_EXPERIMENTS, SUBSETS, Experiment
from .formatting import lead_text, task_title
from .published import PUBLISHED
from .size_plot import size_plot
from .summaries import lead


def _score(arm: dict[str, Any]) -> str:
    return f"{100 * arm['mean']:.1f} ± {100 * arm['deviation']:.1f}"


def _runs(summary: dict[str, Any]) -> str:
    precisions = sorted({precision for arm in summary["arms"] for precision in arm["precisions"]})
    return f"{len(summary['seeds'])} seeds, {' and '.join(precisions)}"


def _fine_tuned_rows(experiment: Experiment, summary: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """LaSA's row, and then one for each further arm."""
    plain, lasa, *others = summary["arms"]
    yield (
        task_title(experiment.task) + " (subset)" * (experiment.group == "minilm" and experiment.task in SUBSETS),
        experiment.model.partition("/")[2],
        _runs(summary),
        "{plain}, {lasa}".format(**PUBLISHED[experiment.task]),
        _score(plain),
        _score(lasa),
        lead_text(*lead(summary, "lasa", "plain")),
    )
    for arm in others:
        yield f"with `{arm['name']}`", "", "", "", "", _score(arm), lead_text(*lead(summary, arm["name"], "plain"))


def _fine_tuned() -> str:
    rows = (
        row
        for experiment in EXPERIMENTS.values()
        if experiment.group != "frozen" and (summary := experiment.summary())
        for row in _fine_tuned_rows(experiment, summary)
    )
    return markdown_table(
        ("Task", "Our encoder", "Runs", "Paper: BERT, LaSA", "Plain", "LaSA", "LaSA minus plain"), rows
    )


def _frozen(task: str, summary: dict[str, Any]) -> str:
    rows = (
        (
            f"`{arm['name']}`",
            str(PUBLISHED[task].get(arm["name"], "")),
            _score(arm),
            "" if arm["name"] == "lasa" else lead_text(*lead(summary, arm["name"], "lasa")),
            f"{arm['mean_spans']:.1f}" if arm["mean_spans"] else "",
        )
        for arm in summary["arms"]
    )
    ours = f"Our `{summary['metric']}` ({_runs(summary)})"
    return markdown_table(("Arm", "Paper, fine-tuned", ours, "Minus `lasa`", "Spans in a row"), rows)


def write_page() -> None:
    blocks = dict.fromkeys(FROZEN_EXPERIMENTS, "Not run.")
    blocks["claims"] = markdown_table(("The paper's claim", "Our result"), judged_claims())
    blocks["fine-tuned"] = _fine_tuned()
    for name in FROZEN_EXPERIMENTS:
        if summary := EXPERIMENTS[name].summary():
            blocks[name] = _frozen(EXPERIMENTS[name].task, summary)
            write_atomically(PAGE.with_name(f"{name}.svg"), size_plot(summary).encode())
    fill_blocks("reproduction", blocks)

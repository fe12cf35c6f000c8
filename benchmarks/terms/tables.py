"""This benchmark's tables in docs/results.md, from the summary."""

from collections.abc import Iterator
from statistics import fmean

from ..pages import Summary, fill_page, lead, markdown_table, seed_runs, spread
from ..store import Result
from .jobs import SETTINGS, TITLES

_CONTROLS = ("no-list", "list-alone", "rules-first")


def _settings(summary: Summary, size: int | None = None) -> Iterator[tuple[list[str], int, list[Result]]]:
    for name, rows, head in sorted(SETTINGS, key=lambda setting: setting[1]):
        if size in (None, rows) and (runs := seed_runs(summary, f"arms.{name}-{rows}.{head}")):
            yield [TITLES[name], head.replace("-", " ").capitalize()], rows, runs


def _arms(runs: list[Result], kind: str) -> dict[str, list[float]]:
    return {arm: [run[kind][arm] for run in runs] for arm in (*_CONTROLS, "with-list")}


def _sound(summary: Summary) -> str:
    table = []
    for names, rows, runs in _settings(summary):
        arms = _arms(runs, "sound")
        best = max((arms[control] for control in _CONTROLS), key=fmean)
        table.append([f"{rows:,}", *names, str(len(runs)), *map(spread, arms.values()), lead(arms["with-list"], best)])
    arms_header = ("No list", "List alone", "Rules first", "With the list", "Gain over the best baseline")
    return markdown_table(("Sentences", "Data", "Model", "Seeds", *arms_header), table)


def _spoiled(summary: Summary) -> str:
    kinds = ("noisy", "shuffled", "useless")
    table = [
        [
            *names,
            str(len(runs)),
            *(lead(arms["with-list"], arms["no-list"]) for arms in (_arms(runs, k) for k in kinds)),
        ]
        for names, _, runs in _settings(summary, 200)
    ]
    return markdown_table(("Data", "Model", "Seeds", *map(str.capitalize, kinds)), table)


def _edits(summary: Summary) -> str:
    columns = {
        "invented_before": "Invented, not listed",
        "invented_after": "Invented, added",
        "missed_after": "Missed, added",
        "overruled": "Wrong matches rejected",
    }
    table = [
        [*names, str(len(runs)), *(spread([run["edits"][column] for run in runs]) for column in columns)]
        for names, _, runs in _settings(summary, 200)
    ]
    return markdown_table(("Data", "Model", "Seeds", *columns.values()), table)


def _raw_text(summary: Summary) -> str:
    table = []
    if runs := seed_runs(summary, "no-labels.bc5cdr"):
        ours, alone = ([run[name] for run in runs] for name in ("model", "list-alone"))
        table.append(["None", str(len(runs)), f"The list alone: {spread(alone)}", spread(ours), lead(ours, alone)])
    if runs := seed_runs(summary, "unlabelled.bc5cdr"):
        ours = [run["model"] for run in runs]
        without = _arms(seed_runs(summary, "arms.bc5cdr-200.span-head")[: len(runs)], "sound")["with-list"]
        table.append(
            ["200", str(len(runs)), f"Without the text: {spread(without)}", spread(ours), lead(ours, without)]
        )
    return markdown_table(("Labelled sentences", "Seeds", "Baseline", "With the text", "Difference"), table)


def write_page(summary: Summary) -> None:
    fill_page("terms", {"sound": _sound, "spoiled": _spoiled, "edits": _edits, "raw-text": _raw_text}, summary)

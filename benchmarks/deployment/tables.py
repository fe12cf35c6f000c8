"""This benchmark's tables in docs/results.md."""

from ..pages import Summary, fill_page, markdown_table
from .exports import MODELS


def _first_answer(summary: Summary) -> str:
    runs = summary.get("first-answer", {})
    rows = (
        [
            name,
            f"{run['seconds']:.2f}",
            f"{next(iter(runs.values()))['seconds'] / run['seconds']:.1f}×",
            str(run["mb"]),
        ]
        for name, run in runs.items()
    )
    return markdown_table(["", "Seconds", "Speed-up", "Peak memory, MB"], rows)


def _throughput(summary: Summary) -> str:
    runs = summary.get("throughput", {})
    rows = ([name, f"{rate:,}", f"{runs['`lasa_runtime`, int8'] / rate:.2f}×"] for name, rate in runs.items())
    return markdown_table(["", "Texts a second", "Speed-up of `lasa_runtime` in int8"], rows)


def _accuracy(summary: Summary) -> str:
    rows = (
        [title, f"{run['rows']:,}", *(f"{100 * run[key]:.2f}" for key in ("model", "export", "loss")), str(changed)]
        for name, (title, *_) in MODELS.items()
        if (run := summary.get(name))
        for changed in [run["changed_rows"]]
    )
    return markdown_table(
        ["Accuracy, or entity F1", "Rows", "torch", "int8", "Loss", "Rows with another answer"], rows
    )


def _server(summary: Summary) -> str:
    keys = ("requests", "wrong", "lost", "a_second", "median_ms", "p99_ms")
    runs = [summary["server"]] if "server" in summary else []
    rows = ([*(f"{run[key]:,}" for key in keys), ", ".join(map(str, run["mb_each_minute"]))] for run in runs)
    return markdown_table(
        ["Requests", "Wrong", "Lost", "Requests a second", "Median, ms", "p99, ms", "MB after each minute"], rows
    )


def write_page(summary: Summary) -> None:
    tables = {"first-answer": _first_answer, "throughput": _throughput, "accuracy": _accuracy, "server": _server}
    fill_page("deployment", tables, summary)

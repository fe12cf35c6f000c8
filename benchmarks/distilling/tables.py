"""This benchmark's tables in docs/results.md."""

from statistics import fmean

from ..pages import Summary, fill_page, markdown_table, seed_runs, spread
from .controls import CONTROLS
from .rivals import RIVALS
from .teachers import CORPORA

TIMED = "banking77"

_HEADER = [corpus.title for corpus in CORPORA.values()]


def _seeds(summary: Summary, kind: str, key: str) -> list[list[float]]:
    return [[run[key] for run in seed_runs(summary, f"{name}.{kind}")] for name in CORPORA]


def _scores(summary: Summary, kind: str, key: str = "accuracy") -> list[str]:
    return [spread(values) if values else "-" for values in _seeds(summary, kind, key)]


def _single(summary: Summary, kind: str) -> list[str]:
    return [spread([run["accuracy"]]) if (run := summary.get(f"{name}.{kind}")) else "-" for name in CORPORA]


def _accuracy(summary: Summary) -> str:
    rows = [
        ["The teacher", *_single(summary, "pass")],
        ["**The student**", *_scores(summary, "student")],
        *([title, *_single(summary, kind)] for kind, (title, *_) in RIVALS.items()),
        ["The student with `--fallback`", *_scores(summary, "student", "fallback_accuracy")],
        ["Share of texts that the teacher then takes", *_scores(summary, "student", "fallback_share")],
        ["The student's calibration error", *_scores(summary, "student", "calibration_error")],
        [
            "CPU-seconds to train it",
            *(f"{fmean(values):.0f}" if values else "-" for values in _seeds(summary, "student", "cpu_seconds")),
        ],
        [
            "CPU-seconds for the teacher's pass",
            *(f"{run['cpu_seconds']:.0f}" if (run := summary.get(f"{name}.pass")) else "-" for name in CORPORA),
        ],
    ]
    return markdown_table(["Accuracy", *_HEADER], rows)


def _controls(summary: Summary) -> str:
    return markdown_table(
        ["Accuracy", *_HEADER], ([title, *_scores(summary, kind)] for kind, title in CONTROLS.items())
    )


def _speed(summary: Summary) -> str:
    rates, rows = summary.get(f"{TIMED}.speed", {}), []
    titles = {
        "teacher": "The teacher's int8 export",
        "student": "**The student's export**",
        "student-int8": "The same in int8",
        "fallback": "The student's export with `--fallback`",
    } | {kind: title for kind, (title, *_) in RIVALS.items()}
    for arm, (first, again) in rates.items():
        run = seed_runs(summary, f"{TIMED}.student")[0] if arm == "student" else summary.get(f"{TIMED}.{arm}")
        size = f"{run['bytes'] / 1e6:.1f}" if run else "-"
        rows.append([titles[arm], f"{first:,}", f"{again:,}", f"{first / rates['teacher'][0]:.1f}×", size])
    if run := summary.get(f"{TIMED}.file"):
        title, rate = f"`lasa predict` with the export, on {run['rows']:,} CSV rows", run["a_second"]
        rows.insert(3, [title, f"{rate:,}", "-", f"{rate / rates['teacher'][0]:.1f}×", "-"])
    return markdown_table(["Texts a CPU-second", "First pass", "Second pass", "Speed-up, first pass", "MB"], rows)


def write_page(summary: Summary) -> None:
    fill_page("distilling", {"accuracy": _accuracy, "controls": _controls, "speed": _speed}, summary)

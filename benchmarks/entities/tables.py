"""This benchmark's tables in docs/results.md, from the summary."""

from collections.abc import Callable
from statistics import fmean

from ..pages import Summary, fill_page, lead, markdown_table, seed_runs, spread
from .corpora import CORPORA
from .defaults import SETS, TAUGHT
from .jobs import HEADS, RATES
from .long_texts import SIZES


def _defaults(summary: Summary) -> str:
    rows = []
    for name, corpus in SETS.items():
        if runs := seed_runs(summary, f"default-{name}"):
            scores = (spread([run[key] for run in runs]) for key in ("f1", "estimate"))
            minutes = f"{fmean(run['cpu_seconds'] for run in runs) / 60:.1f}"
            encoder = runs[0]["encoder"].partition("/")[2]
            rows.append((corpus.title, str(corpus.rows), encoder, str(len(runs)), *scores, minutes))
    return markdown_table(("Data", "Sentences", "Encoder", "Seeds", "F1", "Its estimate", "CPU-minutes"), rows)


def _calibration(summary: Summary) -> str:
    rows = []
    for name, corpus in SETS.items():
        own = seed_runs(summary, f"default-{name}")
        for title, runs in (("Raw", [run["fixed"] for run in own]), ("Calibrated", own)) if own else ():
            threshold, error = (fmean(run[key] for run in runs) for key in ("threshold", "error"))
            scores = (spread([run[key] for run in runs]) for key in ("precision", "recall", "f1"))
            rows.append((corpus.title, title, f"{threshold:.2f}", *scores, f"{error:.3f}"))
    return markdown_table(("Data", "Scores", "Threshold", "Precision", "Recall", "F1", "Calibration error"), rows)


def _with_list(summary: Summary) -> str:
    runs = seed_runs(summary, "default-bc5cdr-list")
    arms = ("no-list", "list-alone", "rules-first", "with-list")
    rows = [[str(len(runs)), *(spread([run[arm] for run in runs]) for arm in arms)]] if runs else []
    return markdown_table(("Seeds", "No list", "List alone", "Rules first", "With the list"), rows)


def _genia(summary: Summary) -> str:
    runs = seed_runs(summary, "genia")
    row = [spread([run[name] for run in runs]) for name in ("f1", "precision", "recall", "inner_recall")]
    header = ("Seeds", "F1", "Precision", "Recall", f"Recall of the {runs[0]['inner']} inner entities", "CPU-minutes")
    return markdown_table(header, [[str(len(runs)), *row, f"{fmean(run['cpu_seconds'] for run in runs) / 60:.1f}"]])


def _flat(summary: Summary) -> str:
    rows = []
    for name, corpus in CORPORA.items():
        if runs := list(
            zip(seed_runs(summary, f"{name}.taggers"), seed_runs(summary, f"{name}.span-head"), strict=False)
        ):
            stock, tagger = ([taggers[arm]["f1"] for taggers, _ in runs] for arm in ("stock", "tagger"))
            span = [run["f1"] for _, run in runs]
            scores = *map(spread, (stock, tagger, span)), lead(tagger, stock), lead(span, stock)
            rows.append((corpus.title, f"{corpus.rows:,}", str(len(runs)), *scores))
    header = ("Data", "Sentences", "Seeds", "Stock", "Tagger", "Span head")
    return markdown_table((*header, "Tagger minus stock", "Span head minus stock"), rows)


def _students(summary: Summary) -> str:
    rows = []
    for name in TAUGHT:
        arms = (seed_runs(summary, f"{arm}-{name}") for arm in ("small", "student", "default"))
        if runs := list(zip(*arms, strict=False)):
            small, student, teacher = ([run["f1"] for run in arm] for arm in zip(*runs, strict=True))
            share = (fmean(student) - fmean(small)) / (fmean(teacher) - fmean(small))
            speed = fmean(run["texts_a_second"] / run["teacher_texts_a_second"] for _, run, _ in runs)
            minutes = fmean(run["cpu_seconds"] for _, run, _ in runs) / 60
            scores = *map(spread, (small, student, teacher)), f"{share:.0%}", f"{speed:.1f}", f"{minutes:.0f}"
            rows.append((CORPORA[name].title, str(len(runs)), *scores))
    header = ("F1", "Seeds", "MiniLM alone", "Student", "Teacher", "Share of the lead", "Times as fast", "CPU-minutes")
    return markdown_table(header, rows)


def _rates(summary: Summary) -> str:
    rows = (
        (f"{rate:g}", *(f"{100 * run[arm]['f1']:.1f}" for arm in ("stock", "tagger")))
        for rate in RATES
        if (run := summary.get(f"conll-200.rate-{rate:g}"))
    )
    return markdown_table(("Learning rate", "Stock", "Tagger"), rows)


def _documents(summary: Summary) -> str:
    rows = []
    for head in HEADS:
        runs = seed_runs(summary, f"documents.{head}")
        apart = [run["sentences"]["recall"] for run in runs]
        for layout in runs[0] if runs else ():
            f1, recall, fragments = ([run[layout][name] for run in runs] for name in ("f1", "recall", "fragments"))
            change = "" if layout == "sentences" else lead(recall, apart)
            title = head.replace("-", " ").capitalize()
            rows.append((title, layout, str(len(runs)), spread(f1), spread(recall), change, str(sum(fragments))))
    return markdown_table(("Model", "Text", "Seeds", "F1", "Recall", "Change in recall", "Fragments"), rows)


def _cost(summary: Summary) -> str:
    rows = (
        [f"{figure:,}" for figure in (size, run["entities"], run["cpu_seconds"], run["peak_megabytes"])]
        for size in SIZES
        for run in [summary[f"cost.{size}"]]
    )
    return markdown_table(("Characters", "Entities found", "CPU-seconds", "Peak memory, MB"), rows)


def _span_marker(summary: Summary) -> str:
    theirs, ours = (summary["span-marker.test"][name] for name in ("span_marker", "span_head"))
    rows = (
        (name, f"{100 * run['f1']:.1f}", f"{run['sentences_a_second']:.1f}")
        for name, run in (("SpanMarker", theirs), ("Span head", ours))
    )
    return markdown_table(("Model", "F1", "Sentences a CPU-second"), rows)


_TABLES: dict[str, Callable[[Summary], str]] = {
    "defaults": _defaults,
    "calibration": _calibration,
    "with-list": _with_list,
    "genia": _genia,
    "flat": _flat,
    "students": _students,
    "rates": _rates,
    "documents": _documents,
    "cost": _cost,
    "span-marker": _span_marker,
}


def write_page(summary: Summary) -> None:
    fill_page("entities", _TABLES, summary)

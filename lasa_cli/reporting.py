"""What the commands that run a model print: facts on standard error, and scores on standard output."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from .messages import plain_reporting
from .terminal import table_text


@contextmanager
def reporting() -> Iterator[logging.Logger]:
    """Show the package's messages, from the first process only, in place of the libraries' bars."""
    import torch
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging as library_logging

    with plain_reporting() as logger, ExitStack() as stack:
        if os.environ.get("RANK", "0") != "0":
            logger.setLevel(logging.WARNING)
            warnings.simplefilter("ignore")
        if library_logging.is_progress_bar_enabled():
            library_logging.disable_progress_bar()
            stack.callback(library_logging.enable_progress_bar)
            if sys.stderr.isatty():
                enable_progress_bars()  # Those of downloads.
        try:
            yield logger
        except torch.OutOfMemoryError as error:
            raise MemoryError("The device ran out of memory. Lower --batch-size.") from error


def reporting_for(args: argparse.Namespace) -> AbstractContextManager[logging.Logger]:
    """For a command that runs an export without torch."""
    from lasa_hf.predict.loaded import runs_without_torch

    fallback = getattr(args, "fallback", None)
    is_light = runs_without_torch(args.model, args.revision) and (not fallback or runs_without_torch(fallback, None))
    return plain_reporting() if is_light else reporting()


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    print(table_text(rows, ("<" * text_columns).ljust(len(rows[0]), ">")))


def print_scores(scores: dict[str, Any], details: bool) -> None:
    """Tables in a terminal, and JSON when piped."""
    from lasa_hf.data.writing import to_json

    with utf8_output() as stream:
        if stream.isatty():
            _print_score_tables(scores, details)
        else:
            print(to_json(scores))


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def _print_score_tables(scores: dict[str, Any], details: bool) -> None:
    metrics = scores["metrics"] | {
        name: scores[name] for name in ("calibration_error", "fallback_share") if scores.get(name) is not None
    }
    main, *others = ((name, figure(value)) for name, value in metrics.items())
    bounds = [("95% interval", " to ".join(map(figure, scores["interval"])))] if scores.get("interval") else []
    print_table([("rows scored", f"{scores['rows']:,}"), main, *bounds, *others])
    if details and "accuracy_by_coverage" in scores:
        steps = [
            (f"{step['abstain_below']:g}", f"{step['coverage']:.1%}", figure(step["accuracy"]))
            for step in scores["accuracy_by_coverage"]
        ]
        print()
        print_table([("--abstain-below", "answered", "accuracy"), *steps])
    if details and "by_threshold" in scores:
        names = ("precision", "recall", "f1")
        lines = [
            (f"{at['threshold']:g}{' (in use)' * (at['threshold'] == scores['threshold'])}", *map(figure, values))
            for at in scores["by_threshold"]
            for values in [map(at.get, names)]
        ]
        print()
        print_table([("--threshold", *names), *lines])
    if details and scores["classes"]:
        figures = ("precision", "recall", "f1")
        rows = [
            (label, *(f"{row[name]:.3f}" for name in figures), f"{row['support']:,}")
            for label, row in scores["classes"].items()
        ]
        print()
        print_table([("label", *figures, "support"), *rows])
    if "mistakes" in scores:
        print()
        print_table([(kind.replace("_", " "), f"{count:,}") for kind, count in scores["mistakes"].items()])
    if details and scores["confusions"]:
        pairs = [(pair["label"], pair["predicted"], f"{pair['count']:,}") for pair in scores["confusions"]]
        print()
        print_table([("label", "mistaken for", "count"), *pairs], text_columns=2)


@contextmanager
def utf8_output() -> Iterator[Any]:
    """Standard output as UTF-8, so that no locale makes users' text an error."""
    reconfigure = getattr(sys.stdout, "reconfigure", lambda **_: None)
    encoding, errors = sys.stdout.encoding, sys.stdout.errors
    reconfigure(encoding="utf-8")
    yield sys.stdout
    reconfigure(encoding=encoding, errors=errors)

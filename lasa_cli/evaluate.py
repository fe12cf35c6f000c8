"""`lasa evaluate`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from .commands import add_command, add_fallback_flag, add_terms_flag, add_threshold_flag, model_options
from .output import add_overwrite_flag
from .reading import add_model_and_data, reading_options
from .reporting import figure, print_scores, print_table, reporting, reporting_for, utf8_output
from .terminal import printable

_EXAMPLES = """examples:
  lasa evaluate out checked.csv
  lasa evaluate out checked.csv --report report.html
  lasa evaluate new checked.csv --against old
  lasa evaluate out splits/ --split test > scores.json"""

_MOST_ROWS = 10
_LONGEST_CELL = 60


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "evaluate", "Score a model on labelled data. Prints JSON when piped.", _EXAMPLES)
    parser.add_argument("--against", metavar="OTHER", help="compare it with another model, on the same rows")
    parser.add_argument("--report", metavar="FILE", type=Path, help="write an HTML page with each mistake's text")
    add_overwrite_flag(parser)
    add_threshold_flag(parser)
    add_fallback_flag(parser)
    add_terms_flag(parser, "to add to the model's own")
    add_model_and_data(parser, labels=True)
    parser.set_defaults(handler=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    from lasa_hf.predict.loaded import runs_without_torch
    from lasa_hf.quality.evaluation import evaluate

    with reporting() if args.against and not runs_without_torch(args.against, None) else reporting_for(args):
        scores = evaluate(
            args.model,
            args.data,
            against=args.against,
            split=args.split,
            report=args.report,
            overwrite=args.overwrite,
            threshold=args.threshold,
            batch_size=args.batch_size,
            show_progress=True,
            **model_options(args),
            **reading_options(args),
        )
    print_scores(scores, details=True)
    if "against" in scores and sys.stdout.isatty():
        with utf8_output():
            _print_against(scores["metrics"], scores["against"])


def _print_against(metrics: dict[str, float | None], against: dict[str, Any]) -> None:
    from lasa_hf.quality.against import answers_in_words, verdict

    print(f"\nAgainst {printable(against['model'])}\n")
    both = [(name, figure(against["metrics"].get(name)), figure(value)) for name, value in metrics.items()]
    print_table([("", "other", "this"), *both])
    changes = [
        (label, f"{f1['before']:.3f}", f"{f1['after']:.3f}", f"{f1['change']:+.3f}")
        for label, f1 in against["classes"].items()
        if f1["change"]
    ]
    if changes:
        print()
        print_table([("f1 of", "other", "this", "change"), *changes])
    if rows := against["changed_rows"]:
        cells = [(row["outcome"], row["place"], *answers_in_words(row), row["text"]) for row in rows[:_MOST_ROWS]]
        short = [[cell[:_LONGEST_CELL] + "…" * (len(cell) > _LONGEST_CELL) for cell in row] for row in cells]
        print()
        print_table([("", "place", "label", "other", "this", "text"), *short], text_columns=6)
    if len(rows) > _MOST_ROWS:
        print(f"These are {_MOST_ROWS} of {len(rows):,} changed rows. --report and the piped JSON have all.")
    print(f"\n{verdict(against)}")

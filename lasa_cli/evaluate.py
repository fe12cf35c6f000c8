"""`lasa evaluate`."""

import argparse
from pathlib import Path

from .commands import add_command, add_terms_flag, model_options
from .output import add_overwrite_flag
from .reading import add_model_and_data, reading_options
from .reporting import print_scores, reporting

_EXAMPLES = """examples:
  lasa evaluate out checked.csv
  lasa evaluate tagger checked.jsonl --report mistakes.html
  lasa evaluate out splits/ --split test > scores.json"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "evaluate", "Score a model on labelled data. Prints JSON when piped.", _EXAMPLES)
    parser.add_argument("--report", metavar="FILE", type=Path, help="write an HTML page of its entity mistakes")
    add_overwrite_flag(parser)
    add_terms_flag(parser, "to add to the model's own")
    add_model_and_data(parser, labels=True)
    parser.set_defaults(handler=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    from lasa_hf.workflows import evaluate

    with reporting():
        scores = evaluate(
            args.model,
            args.data,
            split=args.split,
            report=args.report,
            overwrite=args.overwrite,
            batch_size=args.batch_size,
            show_progress=True,
            **model_options(args),
            **reading_options(args),
        )
    print_scores(scores, details=True)

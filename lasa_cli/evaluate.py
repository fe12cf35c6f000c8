"""`lasa evaluate`."""

import argparse

from .commands import add_command, model_options
from .reading import add_model_and_data, reading_options
from .reporting import print_scores, reporting

_EXAMPLES = """examples:
  lasa evaluate out checked.csv
  lasa evaluate out splits/ --split test > scores.json"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "evaluate", "Score a model on labelled data; as JSON when piped.", _EXAMPLES)
    add_model_and_data(parser, labels=True)
    parser.set_defaults(handler=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    from lasa_hf.workflows import evaluate

    with reporting():
        scores = evaluate(
            args.model,
            args.data,
            split=args.split,
            batch_size=args.batch_size,
            show_progress=True,
            **model_options(args),
            **reading_options(args),
        )
    print_scores(scores, details=True)

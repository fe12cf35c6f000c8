"""`lasa review`."""

import argparse

from .commands import add_command, model_options
from .output import add_output_flags, write_rows
from .reading import add_model_and_data, named_data, reading_options
from .reporting import reporting

_EXAMPLES = """examples:
  lasa review out tickets.csv --output review.csv
  lasa train tickets.csv review.csv --output better
  lasa review better tickets.csv review.csv new.txt --rows 100 --output review-2.csv"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "review", "List the rows to label next, and the labels that look wrong.", _EXAMPLES)
    add_output_flags(parser, "a .csv or .xlsx file (default: CSV on stdout)")
    parser.add_argument("--rows", metavar="N", type=int, default=50, help="at most N of each kind (default: 50)")
    parser.add_argument(
        "--audit", metavar="N", type=int, help="N random rows over all rounds, to score models on (default: as --rows)"
    )
    add_model_and_data(parser, labels=True, several=True)
    parser.set_defaults(handler=_review)


def _review(args: argparse.Namespace) -> None:
    from lasa_hf.quality.reviewing.listing import FIELDS, review

    with reporting():
        rows = review(
            args.model,
            named_data(args),
            args.output,
            overwrite=args.overwrite,
            rows=args.rows,
            audit=args.audit,
            split=args.split,
            batch_size=args.batch_size,
            show_progress=True,
            **model_options(args),
            **reading_options(args),
        )
    if args.output is None:
        write_rows(rows, None, "csv", FIELDS)

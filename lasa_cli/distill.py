"""`lasa distill`."""

import argparse
import json
import sys

from .commands import add_command, model_options
from .reading import DATA_HELP, add_reading_flags, reading_options
from .recipe import add_hub_flag, add_recipe_flags, training_arguments
from .reporting import reporting

_EXAMPLES = """examples:
  lasa distill out tickets.csv --output student
  lasa distill large-tagger notes.txt labelled.jsonl --student sentence-transformers/all-MiniLM-L6-v2 --output tagger
  lasa predict student new.csv --fallback out"""

_AGREEMENT = (
    "It gives the teacher's answer for {agreement:.1%} of {held_out_rows:,} held-out texts, or for "
    "{fallback[agreement]:.1%} if the teacher, as its `fallback`, takes {fallback[share]:.0%} of them."
)
_ENTITY_AGREEMENT = (
    "It finds the teacher's entities in {held_out_rows:,} held-out texts with an F1 of {agreement:.1%}."
)
_COST = (
    "It has {size:.1f} MB, and labels {texts_a_second:,} texts a CPU-second to the teacher's "
    "{teacher_texts_a_second:,}."
)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "distill", "Train a tiny, fast model to answer as a larger one does.", _EXAMPLES)
    parser.add_argument("model", metavar="TEACHER", help="a trained model: a folder or a Hub name")
    parser.add_argument("data", metavar="TEXTS", help=f"texts without labels: {DATA_HELP}")
    parser.add_argument(
        "more", metavar="TEXTS", nargs="*", default=[], help="more, such as labelled rows for a --student"
    )
    parser.add_argument("--student", metavar="ENCODER", help="a smaller encoder to train; needed for entities")
    parser.add_argument("--output", metavar="DIR", required=True, help="a new or empty folder for the student")
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    add_hub_flag(parser)
    add_reading_flags(parser, labels=True)
    add_recipe_flags(parser, "training (the defaults depend on the number of texts)", length=False)
    parser.set_defaults(handler=_distill)


def _distill(args: argparse.Namespace) -> None:
    options = {"split": args.split, "reading": reading_options(args), "batch_size": args.batch_size}
    options |= model_options(args) | training_arguments(args)
    from lasa_hf.workflows import distill

    with reporting() as logger:
        texts = [args.data, *args.more] if args.more else args.data
        report = distill(args.model, texts, args.output, student=args.student, show_progress=True, **options)
        summary = f"{_AGREEMENT if 'fallback' in report else _ENTITY_AGREEMENT}\n{_COST}"
        logger.info(summary.format(**report, size=report["bytes"] / 1e6))
    if not sys.stdout.isatty():
        print(json.dumps(report))

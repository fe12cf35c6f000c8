"""`lasa convert`."""

import argparse

from .commands import add_command
from .messages import plain_reporting
from .output import add_overwrite_flag
from .reading import DATA_HELP, add_reading_flags, add_task_flag, reading_options

_EXAMPLES = """examples:
  lasa convert project-2.json train.jsonl
  lasa convert corpus/ dev.jsonl --split dev
  lasa convert notes/ texts.jsonl --input-format paragraphs"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(
        commands, "convert", "Write a data file's rows as they are read, in one plain form.", _EXAMPLES
    )
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("destination", metavar="OUT", help="a .jsonl or .xlsx file, or - for standard output")
    add_overwrite_flag(parser)
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set (default: train)")
    parser.add_argument("--texts-only", action="store_true", help="write every row's text, and no labels")
    add_task_flag(add_reading_flags(parser, labels=True))
    parser.set_defaults(handler=_convert)


def _convert(args: argparse.Namespace) -> None:
    from lasa_hf.data import convert

    options = {name: getattr(args, name) for name in ("split", "texts_only", "overwrite")}
    with plain_reporting():
        convert(args.data, args.destination, **options, **reading_options(args))

"""`lasa terms match` and `lasa terms info`."""

import argparse
from pathlib import Path
from typing import Any

from .commands import add_command
from .messages import UsageError, plain_reporting
from .output import check_output, open_output
from .reading import DATA_HELP, add_reading_flags, add_task_flag, reading_options
from .reporting import utf8_output
from .terms_text import description_text

_LIST_HELP = "a term list: a table, JSON, a file of one type's terms, or a folder of these"
_MATCH_EXAMPLES = """examples:
  lasa terms match drugs.tsv notes.txt > matched.jsonl
  lasa terms match lists/ notes.csv --match-case --output matched.csv"""
_INFO_EXAMPLES = """examples:
  lasa terms info drugs.tsv
  lasa terms info drugs.tsv labelled.jsonl --top 30"""

_ROW_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", "")


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Use, check, grow or replace a list of terms with types."
    parser = commands.add_parser("terms", help=summary, description=summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    match = add_command(actions, "match", "Label each row of a file with a list alone.", _MATCH_EXAMPLES)
    _add_list_and_data(match, needs_data=True)
    match.add_argument("--output", metavar="FILE", type=Path, help=".jsonl, .json or .csv (default: standard output)")
    add_reading_flags(match, labels=False)
    match.set_defaults(handler=_match)

    info = add_command(actions, "info", "Describe a list, and its fit to data; as JSON when piped.", _INFO_EXAMPLES)
    _add_list_and_data(info, needs_data=False)
    info.add_argument("--top", metavar="N", type=int, default=10, help="terms in each ranking (default: 10)")
    info.add_argument("--texts-only", action="store_true", help="leave the data's labels aside")
    add_task_flag(add_reading_flags(info, labels=True))
    info.set_defaults(handler=_info)


def _add_list_and_data(parser: argparse.ArgumentParser, needs_data: bool) -> None:
    parser.add_argument("file", metavar="FILE", help=_LIST_HELP)
    parser.add_argument("data", metavar="DATA", nargs=None if needs_data else "?", help=DATA_HELP)
    parser.add_argument("--terms", metavar="FILE", action="append", default=[], help="a further list; repeat it")
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    parser.add_argument("--match-case", action="store_true", help="match only where the letter case agrees")


def _lists(args: argparse.Namespace) -> list[str]:
    lists = [args.file, *args.terms]
    if [*lists, getattr(args, "data", None)].count("-") > 1:
        raise UsageError("Standard input can be read only once. Name a file for the list.")
    return lists


def _match(args: argparse.Namespace) -> None:
    suffix = args.output.suffix.lower() if args.output else ""
    if suffix not in _ROW_SUFFIXES:
        raise UsageError(f"{args.output}: matches are written as .jsonl, .json or .csv.")
    for path in _lists(args):
        check_output(args.output, path, args.data)
        check_output(args.output, path, path)
    from lasa_hf.data.writing import write_csv, write_json_array, write_json_lines
    from lasa_hf.terms import match_terms

    writers: dict[str, Any] = {".csv": write_csv, ".json": write_json_array}
    with plain_reporting() as logger:
        options = reading_options(args)
        rows = match_terms(_lists(args), args.data, split=args.split, match_case=args.match_case, **options)
        with open_output(args.output, "utf-8-sig" if suffix == ".csv" else "utf-8") as stream:
            writers.get(suffix, write_json_lines)(rows, stream)
        if args.output:
            logger.info(f"Saved the matches in {args.output}.")


def _info(args: argparse.Namespace) -> None:
    options = reading_options(args)
    if args.data is None and (options or args.split or args.texts_only or args.match_case):
        raise UsageError("These flags say how to read and match DATA, and none is named.")
    from lasa_hf.data.writing import to_json
    from lasa_hf.terms import describe_terms

    options |= {name: getattr(args, name) for name in ("split", "texts_only", "match_case", "top")}
    with plain_reporting():
        description = describe_terms(_lists(args), args.data, **options)
    with utf8_output() as stream:
        print(description_text(description) if stream.isatty() else to_json(description))

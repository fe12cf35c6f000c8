"""`lasa terms match`, `link`, `info`, `suggest` and `set`."""

import argparse
import sys
from functools import partial
from typing import Any

from .commands import add_command, add_terms_flag, model_options
from .messages import UsageError, plain_reporting
from .output import ROW_FORMATS, add_output_flags, guarded_output, write_rows
from .reading import DATA_HELP, add_model_and_data, add_reading_flags, add_task_flag, reading_options
from .reporting import reporting, utf8_output
from .terminal import printable
from .terms_text import description_text, records_text

_LIST_HELP = "a term list: a table, JSON, a file of one type's terms, a folder of these, or a model"
_MATCH_EXAMPLES = """examples:
  lasa terms match drugs.tsv notes.txt > matched.jsonl
  lasa terms match lists/ notes.csv --match-case --output matched.csv"""
_LINK_EXAMPLES = """examples:
  lasa terms link diseases.tsv found.jsonl > linked.jsonl
  lasa terms link tagger found.jsonl --terms corrections.tsv --output linked.csv"""
_INFO_EXAMPLES = """examples:
  lasa terms info drugs.tsv
  lasa terms info drugs.tsv labelled.jsonl --top 30"""
_SUGGEST_EXAMPLES = """examples:
  lasa terms suggest tagger notes.txt --output new.tsv
  lasa terms suggest tagger notes.txt --terms rejected.tsv --min-count 3 --top 200 --output new.csv"""
_SET_EXAMPLES = """examples:
  lasa terms set tagger drugs.tsv
  lasa terms set tagger tagger new.tsv    # its own list, and more"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Use, check, grow or replace a list of terms with types."
    parser = add_command(commands, "terms", summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    match = add_command(actions, "match", "Label each row of a file with a list alone.", _MATCH_EXAMPLES)
    link = add_command(actions, "link", "Give a list's ids to the entities that rows already have.", _LINK_EXAMPLES)
    for command in (match, link):
        _add_list_and_data(command, needs_data=True, matches=command is match)
        add_output_flags(command, ".jsonl, .json, .csv or .xlsx (default: standard output)")
        add_reading_flags(command, labels=command is link)
        command.set_defaults(handler=_match, links=command is link)
    link.add_argument(
        "--min-score", metavar="S", type=float, default=0.85, help="least likeness to a name (default: 0.85)"
    )

    info = add_command(actions, "info", "Describe a list, and its fit to data; as JSON when piped.", _INFO_EXAMPLES)
    _add_list_and_data(info, needs_data=False)
    info.add_argument("--top", metavar="N", type=int, default=10, help="terms in each ranking (default: 10)")
    info.add_argument("--texts-only", action="store_true", help="leave the data's labels aside")
    add_task_flag(add_reading_flags(info, labels=True))
    info.set_defaults(handler=_info)

    suggest = add_command(
        actions, "suggest", "Rank entities that a model finds and its list lacks.", _SUGGEST_EXAMPLES
    )
    add_output_flags(suggest, ".tsv, .csv or .xlsx (default: standard output)")
    add_terms_flag(suggest, "not to suggest from")
    suggest.add_argument("--min-count", metavar="N", type=int, default=1, help="fewest finds of a term (default: 1)")
    suggest.add_argument("--top", metavar="N", type=int, help="most terms (default: all)")
    add_model_and_data(suggest, labels=False)
    suggest.set_defaults(handler=_suggest)

    replace = add_command(actions, "set", "Replace a saved model's list, with no training.", _SET_EXAMPLES)
    replace.add_argument("model", metavar="DIR", help="the folder of a model, an adapter or an ONNX export")
    replace.add_argument("files", metavar="FILE", nargs="+", help=_LIST_HELP)
    replace.add_argument("--encoding", metavar="NAME", help="the files' encoding, such as windows-1252")
    replace.set_defaults(handler=_set)


def _add_list_and_data(parser: argparse.ArgumentParser, needs_data: bool, matches: bool = True) -> None:
    parser.add_argument("file", metavar="FILE", help=_LIST_HELP)
    parser.add_argument("data", metavar="DATA", nargs=None if needs_data else "?", help=DATA_HELP)
    add_terms_flag(parser, "to use as well")
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    if matches:
        parser.add_argument("--match-case", action="store_true", help="match only where the letter case agrees")


def _lists(args: argparse.Namespace) -> list[str]:
    lists = [args.file, *(args.terms or ())]
    if [*lists, args.data].count("-") > 1:
        raise UsageError("Standard input can be read only once. Name a file for the list.")
    return lists


def _loaded(paths: list[str], encoding: str | None) -> list[Any]:
    from lasa_hf import TermList

    return [TermList.load(path, encoding=encoding) for path in paths]


def _match(args: argparse.Namespace) -> None:
    suffix = args.output.suffix.lower() if args.output else ""
    if suffix not in ROW_FORMATS:
        raise UsageError(f"{args.output}: rows are written as .jsonl, .json, .csv or .xlsx.")
    output = guarded_output(args)
    from lasa_hf.terms import link_terms, match_terms

    with plain_reporting() as logger:
        options = reading_options(args)
        label = (
            partial(link_terms, min_score=args.min_score)
            if args.links
            else partial(match_terms, match_case=args.match_case)
        )
        rows = label(_lists(args), args.data, split=args.split, **options)
        write_rows(rows, output, ROW_FORMATS[suffix])
        if args.output:
            logger.info(f"Saved the {'entities' if args.links else 'matches'} in {args.output}.")


def _info(args: argparse.Namespace) -> None:
    options = reading_options(args)
    encoding = options.pop("encoding", None) if args.data is None else None
    if args.data is None and (options or args.split or args.texts_only or args.match_case):
        raise UsageError("These flags say how to read and match DATA, and none is named.")
    from lasa_hf.data.writing import to_json
    from lasa_hf.terms import describe_terms

    options |= {name: getattr(args, name) for name in ("split", "texts_only", "match_case", "top")}
    with plain_reporting():
        description = describe_terms(_loaded(_lists(args), encoding), args.data, **options)
    with utf8_output() as stream:
        print(description_text(description) if stream.isatty() else to_json(description))


def _suggest(args: argparse.Namespace) -> None:
    suffix = args.output.suffix.lower() if args.output else ""
    if suffix not in (".tsv", ".csv", ".xlsx", ""):
        raise UsageError(f"{args.output}: suggestions are written as .tsv, .csv or .xlsx.")
    output = guarded_output(args)
    from lasa_hf.common.messages import counted
    from lasa_hf.data.writing import table_bytes
    from lasa_hf.terms.suggestions import FIELDS
    from lasa_hf.workflows.suggesting import suggest_terms

    options = {name: getattr(args, name) for name in ("split", "min_count", "top", "batch_size")}
    with reporting() as logger:
        options |= model_options(args) | reading_options(args)
        rows = suggest_terms(args.model, args.data, show_progress=True, **options)
        table = table_bytes((row.values() for row in rows), suffix, list(rows[0]) if rows else FIELDS)
        if output:
            output.write(table)
            logger.info(f"Saved {counted(len(rows), 'suggestion')} in {args.output}. Delete the rows that are wrong.")
            return
    with utf8_output() as stream:
        stream.write(f"{records_text(rows)}\n" if rows and stream.isatty() else table.decode())


def _set(args: argparse.Namespace) -> None:
    from lasa_hf.terms import set_terms

    with plain_reporting():
        counts = set_terms(args.model, args.files, encoding=args.encoding)
    change = "" if counts["added"] is None else f"; {counts['added']:,} added, {counts['removed']:,} removed"
    print(f"Terms in {printable(args.model)}: {counts['terms']:,}{change}.", file=sys.stderr)

"""The flags that say how to read a data file, shared by the commands that read one."""

import argparse
from pathlib import Path
from typing import Any

from .commands import add_model_flags

DATA_HELP = "a file, a folder of splits, the name of a Hub data set, or - for standard input"

_TASKS = ("classes", "multi-label", "regression", "pair", "tagging", "entities")
_CONTENT_OPTIONS = ("text", "text_pair", "label", "task", "no_label", "decimal", "offsets", "config")
_FILE_OPTIONS = ("input_format", "delimiter", "quoting", "encoding", "header", "sheet")


def add_reading_flags(parser: argparse.ArgumentParser, *, labels: bool, hub: bool = True) -> Any:
    group = parser.add_argument_group("reading (inferred where left out; a COLUMN is a name, path or number from 1)")
    group.add_argument("--text", metavar="COLUMN", help="the text")
    group.add_argument("--text-pair", metavar="COLUMN", help="the second text of a pair")
    if labels:
        group.add_argument("--label", metavar="COLUMN", action="append", help="the label; repeat it for 0/1 columns")
        group.add_argument("--no-label", metavar="VALUE", help="the value that marks a row as unlabelled, such as -1")
        group.add_argument("--decimal", metavar="MARK", choices=(".", ","), help="the decimal mark: . or ,")
        group.add_argument("--offsets", metavar="UNIT", help="what entities' offsets count, such as utf-16")
    group.add_argument(
        "--input-format", metavar="NAME", help="such as csv, text or paragraphs; a wrong name lists all"
    )
    group.add_argument("--delimiter", metavar="CHAR", help="one character, or `tab`")
    group.add_argument("--quoting", choices=("csv", "none"), help="whether quotes enclose cells or are text")
    group.add_argument("--encoding", metavar="NAME", help="such as windows-1252")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet")
    if hub:
        group.add_argument("--config", metavar="NAME", help="a Hub data set's configuration")
    return group


def add_task_flag(group: Any) -> None:
    group.add_argument("--task", metavar="NAME", choices=_TASKS, help=", ".join(_TASKS))


def _add_data(parser: argparse.ArgumentParser, several: bool, optional: bool = False) -> None:
    parser.add_argument("data", metavar="DATA", nargs="?" if optional else None, help=DATA_HELP)
    if several:
        parser.add_argument("more", metavar="DATA", nargs="*", default=[], help="more, such as a filled-in review")


def add_model_and_data(
    parser: argparse.ArgumentParser, *, labels: bool, several: bool = False, models: str | None = None
) -> None:
    """The arguments of a command that runs a trained model on data, or as many as `models` says to argparse."""
    parser.add_argument("model", metavar="DIR", nargs=models, help="a trained model: a folder or a Hub name")
    _add_data(parser, several)
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    parser.add_argument("--batch-size", metavar="N", type=int, default=32, help="rows at a time (default: 32)")
    add_model_flags(parser)
    add_reading_flags(parser, labels=labels)


def add_training_data(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    """The arguments of a command that trains on labelled data and holds a part out."""
    _add_data(parser, several=True, optional=optional)
    add_task_flag(add_reading_flags(parser, labels=True))

    held_out = parser.add_argument_group("held-out rows")
    held_out.add_argument("--validation", metavar="DATA", help="data to score on, or the name of a split")
    held_out.add_argument(
        "--validation-share",
        metavar="X",
        type=float,
        help="the share to hold out (default: by the data and recipe)",
    )
    held_out.add_argument("--group-by", metavar="COLUMN", help="keep rows with the same value on one side")


def named_data(args: argparse.Namespace) -> Any:
    """Several names go as paths, since a list of strings could be texts."""
    return [Path(name) for name in (args.data, *args.more)] if args.more else args.data


def load_training_data(args: argparse.Namespace, seed: int, load: Any = None) -> Any:
    from lasa_hf.data import load_data

    held_out = {name: getattr(args, name) for name in ("validation", "validation_share", "group_by")}
    return (load or load_data)(named_data(args), seed=seed, **held_out, **reading_options(args))


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name in _CONTENT_OPTIONS + _FILE_OPTIONS if (value := getattr(args, name, None)) is not None
    }

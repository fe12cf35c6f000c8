"""What the commands' parsers and output files have in common."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .messages import UsageError


def add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, examples: str | None = None
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name, help=summary, description=summary, epilog=examples, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.set_defaults(parser=parser)
    return parser


def add_model_flags(parser: argparse.ArgumentParser, *, device: bool = True) -> None:
    """For a command that loads a model and, with `device`, runs it."""
    parser.add_argument("--revision", metavar="NAME", help="the branch, tag or commit of a model on the Hub")
    if device:
        parser.add_argument("--device", metavar="NAME", help="such as cpu, cuda or mps (default: a GPU, if any)")


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("device", "revision") if name in args}


def check_output_file(output: Path, inputs: Iterable[Path], role: str) -> None:
    """Fail before the work, not after it."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder. --output names a file.")
    if output.resolve() in {path.resolve() for path in inputs}:
        raise UsageError(f"{output} is part of the {role}. Choose another --output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{output} cannot be written: {folder} is not a writable folder.")

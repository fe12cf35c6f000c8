"""What the commands' parsers and output files have in common."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from .messages import UsageError


def add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, examples: str | None = None
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name, help=summary, description=summary, epilog=examples, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.set_defaults(parser=parser)
    return parser


def check_output_file(output: Path, inputs: Iterable[Path], role: str) -> None:
    """Fail before the work, not after it."""
    if output.is_dir():
        raise UsageError(f"{output} is a folder. --output names a file.")
    if output.resolve() in {path.resolve() for path in inputs}:
        raise UsageError(f"{output} is part of the {role}. Choose another --output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(f"{output} cannot be written: {folder} is not a writable folder.")

"""The library's messages in the command line's terms."""

import argparse
import ast
import logging
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .terminal import printable_lines

_ARGUMENT = re.compile(r"`(\w+)(?:=('[^'`\\]*'|\"[^\"`\\]*\"|\d+|True|False))?`")
_RENAMED = {"num_train_epochs": "epochs"}

_flags: ContextVar[frozenset[str]] = ContextVar("flags", default=frozenset())


class UsageError(Exception):
    """Flags that do not go together, or name something unusable. It is no `LaSAError`, which would load torch."""


@contextmanager
def naming_flags(parser: argparse.ArgumentParser) -> Iterator[None]:
    """While a command runs, messages name its flags."""
    token = _flags.set(frozenset(parser._option_string_actions))
    try:
        yield
    finally:
        _flags.reset(token)


def _as_flag(argument: re.Match[str]) -> str:
    name = _RENAMED.get(argument[1], argument[1]).replace("_", "-")
    value = ast.literal_eval(argument[2] or "True")
    if f"--{name}" not in _flags.get():
        return argument[0]
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    # argparse would take a value such as -1 for a flag.
    return f"--{name}{'=' if str(value)[:1] in '-' else ' '}{shlex.quote(str(value))}"


def for_terminal(message: object) -> str:
    """With --batch-size for `batch_size`, and --quoting none for `quoting='none'`."""
    return printable_lines(_ARGUMENT.sub(_as_flag, str(message)))


def report(kind: str, message: object) -> None:
    print(f"lasa: {kind}: {for_terminal(message)}", file=sys.stderr)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(for_terminal(record.getMessage()), file=sys.stderr)


@contextmanager
def plain_reporting() -> Iterator[logging.Logger]:
    """Show the package's messages in a command that runs no model: `reporting` would import torch."""
    logger, printer = logging.getLogger("lasa_hf"), _Printer()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        yield logger
    finally:
        logger.removeHandler(printer)
        logger.setLevel(level)

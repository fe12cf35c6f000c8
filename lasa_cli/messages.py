"""The library's messages in the command line's terms."""

import argparse
import ast
import logging
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .terminal import printable_lines

_ARGUMENT = re.compile(r"`(\w+)(?:=('[^'`\\]*'|\"[^\"`\\]*\"|\d+|True|False))?`")
_RENAMED = {"num_train_epochs": "epochs"}
# All that `torch.save` says of a failed write, by version.
_TORCH_WRITE = re.compile("basic_ios::clear|PytorchStreamWriter failed writing|inline_container.*unexpected pos")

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


def full_disk(error: BaseException | None) -> str | None:
    """What to tell the user if a full disk, which each library reports in its own way, is behind this error."""
    from lasa_hf.core.files_lasa import NO_ROOM

    if error is None:
        return None
    advice = (
        f"Make room or raise the limit, for the output and for the temporary folder ({tempfile.tempdir or 'TMPDIR'})."
    )
    kind, text = type(error), str(error)
    for number in NO_ROOM:
        reason = os.strerror(number)
        if isinstance(error, OSError) and error.errno == number:
            return f"Could not write {error.filename or 'a file'}: {reason}. {advice}"
        # Rust's wording, in safetensors and tokenizers, and DuckDB's.
        if text.endswith(f"(os error {number})") or (kind.__name__ == "IOException" and reason in text):
            return f"Could not write a file: {reason}. {advice}"
    if kind is RuntimeError and _TORCH_WRITE.search(text):
        return f"Could not write a checkpoint: the disk may be full, or the size of files limited. {advice}"
    return full_disk(error.__cause__ or error.__context__)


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

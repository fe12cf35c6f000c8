"""The entry point: the parser, and turning users' errors into one message."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version

from . import (
    compare,
    convert,
    dictionary,
    distill,
    evaluate,
    explain,
    export,
    init,
    label,
    predict,
    pretrain,
    review,
    run,
    segment,
    serve,
    terms,
    train,
)
from .messages import UsageError, full_disk, naming_flags, report
from .output import check_output_folder

_DESCRIPTION = """Train a text classifier or an entity model from your labels and term lists, check it, and deploy it.
The models are Transformers encoders with LaSA, which adds the phrases of a dictionary to fine-tuning."""

_EXAMPLES = """a whole job:
  lasa train tickets.csv --output my-model
  lasa evaluate my-model test.csv
  lasa predict my-model new.csv --output labelled.csv
  lasa export my-model my-export --int8
  lasa serve my-export

`lasa COMMAND --help` shows a command's options and examples."""

# In the order of a user's job: train and use, improve, deploy, prepare the inputs, and work with Transformers.
_COMMANDS = (
    *(train, evaluate, predict),
    *(label, explain, review, compare),
    *(distill, export, serve),
    *(convert, terms, dictionary, segment),
    *(pretrain, init, run),
)


def _version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lasa",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    installed = _version("lasa-hf") or _version("lasa-runtime") or "(not installed)"
    parser.add_argument("--version", action="version", version=f"lasa {installed}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(commands)
    return parser


def _mistake(error: Exception) -> object:
    """What to tell the user, or `None` for a bug, which keeps its traceback."""
    from lasa_hf import LaSAError

    if message := full_disk(error):
        return message
    if isinstance(error, ModuleNotFoundError) and _version("lasa-runtime") and not _version("lasa-hf"):
        return (
            f"This needs {error.name}, which lasa-runtime leaves out. Install it, or lasa-hf in place of the runtime."
        )
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return error if isinstance(error, LaSAError | OSError | MemoryError) else None


def _flush_or_drop_output() -> None:
    """Python would otherwise try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if args.command == "run":
        # The script's tracebacks, warnings and signals are its own.
        return args.handler(args) or 0
    # Unwinding on `kill` too is what removes temporary files.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with naming_flags(args.parser), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: report("warning", message)
        try:
            check_output_folder(args)
            args.handler(args)
            sys.stdout.flush()
        except BrokenPipeError:
            _flush_or_drop_output()
            return 141
        except Exception as error:
            if (message := error if isinstance(error, UsageError) else _mistake(error)) is None:
                raise
            _flush_or_drop_output()
            report("error", message)
            return 1
        except KeyboardInterrupt:
            return 130
        finally:
            signal.signal(signal.SIGTERM, previous_handler)
    return 0

"""The entry point: the parser, and turning users' errors into one message."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version

from . import compare, dictionary, evaluate, explain, export, init, predict, pretrain, run, segment, train
from .terminal import printable_lines

_EXAMPLES = """examples:
  lasa train tickets.csv --model google-bert/bert-base-uncased --output out
  lasa predict out new.csv --output labelled.csv
  lasa compare tickets.csv --model google-bert/bert-base-uncased
  lasa explain out "My card has not arrived."
  lasa export out out-onnx --int8
  lasa pretrain articles/ --model google-bert/bert-base-uncased --output adapted
  lasa init google-bert/bert-base-uncased lasa-bert
  lasa run run_glue.py --model_name_or_path lasa-bert --task_name cola --do_train --output_dir out
  lasa segment "She moved to New York."
  lasa dictionary build corpus/ --output phrases.lasa.gz"""


def _version() -> str:
    try:
        return version("lasa-hf")
    except PackageNotFoundError:
        return "(not installed)"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lasa",
        description="Phrase structure for pre-trained encoders.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lasa {_version()}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in (train, predict, evaluate, compare, explain, export, pretrain, init, run, segment, dictionary):
        command.add_parser(commands)
    return parser


def _report(kind: str, message: object) -> None:
    print(f"lasa: {kind}: {printable_lines(str(message))}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if args.command == "run":
        # The script's tracebacks, warnings and signals are its own.
        return args.handler(args) or 0
    # Unwinding on `kill` too is what removes temporary files.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            args.handler(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError, ImportError) as error:  # The last names an extra to install.
        named_file = isinstance(error, OSError) and error.filename and error.strerror
        _report(
            "error", f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and named_file else error
        )
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0

"""`lasa run`."""

import argparse
import importlib
import os
import runpy
import sys


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Run any Transformers script with the plugin registered."
    parser = commands.add_parser("run", help=summary, description=summary, usage="lasa run SCRIPT [ARGS...]")
    parser.add_argument("script", metavar="SCRIPT", type=_existing_file, help="a Python file")
    parser.add_argument("arguments", metavar="ARGS", nargs=argparse.REMAINDER, help="passed to the script unchanged")
    parser.set_defaults(handler=_run)


def _existing_file(path: str) -> str:
    if not os.path.isfile(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a file")
    return path


def _run(args: argparse.Namespace) -> None:
    importlib.import_module("lasa_hf")
    # As `python SCRIPT` sets them.
    sys.argv = [args.script, *args.arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(args.script)))
    runpy.run_path(args.script, run_name="__main__")

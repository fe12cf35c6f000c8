"""`lasa run`."""

import argparse
import importlib
import os
import runpy
import sys
from functools import partial


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Run any Transformers script with the plugin registered."
    parser = commands.add_parser("run", help=summary, description=summary, usage="lasa run SCRIPT [ARGS...]")
    # One argument for both, or argparse would drop a `--` between them.
    parser.add_argument(
        "argv", metavar="SCRIPT [ARGS...]", nargs=argparse.REMAINDER, help="a Python file and its own arguments"
    )
    parser.set_defaults(handler=partial(_run, parser))


def _run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    if not args.argv:
        parser.error("name a script")
    script = args.argv[0]
    if not os.path.isfile(script):
        parser.error(f"{script!r} is not a file")
    # This leaves Transformers unimported, so the script can still set the variables that it reads.
    importlib.import_module("lasa_hf")
    # As `python SCRIPT` sets them.
    sys.argv = args.argv
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(script, run_name="__main__")

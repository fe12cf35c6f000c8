"""`lasa run`."""

import argparse
import os
import runpy
import sys

from .commands import add_command


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Run any Transformers script with the plugin registered."
    parser = add_command(commands, "run", summary)
    parser.usage = "lasa run SCRIPT [ARGS...]"
    # One argument for both, or argparse would drop a `--` between them.
    parser.add_argument(
        "argv", metavar="SCRIPT [ARGS...]", nargs=argparse.REMAINDER, help="a Python file and its own arguments"
    )
    parser.set_defaults(handler=_run)


def _run(args: argparse.Namespace) -> None:
    if not args.argv:
        args.parser.error("name a script")
    script = args.argv[0]
    if not os.path.isfile(script):
        args.parser.error(f"{script!r} is not a file")
    # This leaves Transformers unimported, so the script can still set the variables that it reads.
    import lasa_hf  # noqa: F401

    # As `python SCRIPT` sets them.
    sys.argv = args.argv
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(script, run_name="__main__")

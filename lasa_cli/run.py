"""`lasa run`."""

import argparse
import importlib
import os
import runpy
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _AfterTransformers:
    """Imports the plugin once the script has imported Transformers, which reads variables that the script may set."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name != "transformers":
            return None
        # A script may look for Transformers without importing it, so this finder has to stay.
        sys.meta_path.remove(self)
        try:
            spec: Any = find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            importlib.import_module("lasa_hf")

        spec.loader.exec_module = execute_and_register
        return spec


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
    if "transformers" in sys.modules:
        importlib.import_module("lasa_hf")
    else:
        sys.meta_path.insert(0, _AfterTransformers())
    # As `python SCRIPT` sets them.
    sys.argv = args.argv
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(script, run_name="__main__")

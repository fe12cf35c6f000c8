"""Run the deployment benchmark, and write its tables in docs/results.md.

`exports` trains and exports what the other groups time. Run those on an idle Linux machine. Each finished run is kept
in outputs/deployment, and its figures in benchmarks/results/deployment.json. LASA_DATA_DIR holds the data.
"""

import argparse
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ..store import Result
from . import STORE
from .exports import MODELS, exported, stock
from .first_answer import first_answers
from .server import under_load
from .tables import write_page
from .throughput import throughput

_GROUPS: dict[str, Mapping[str, Callable[[Path], Result]]] = {
    "exports": {"stock": stock, **{name: partial(exported, name) for name in MODELS}},
    "first-answer": {"first-answer": first_answers},
    "throughput": {"throughput": throughput},
    "server": {"server": under_load},
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.deployment", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(_GROUPS)}; with none, only the tables are written")
args = parser.parse_args()
if unknown := set(args.groups) - set(_GROUPS):
    parser.error(f"no group is named {', '.join(sorted(unknown))}")
if args.groups and "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")
for group in args.groups:
    for name, run in _GROUPS[group].items():
        STORE.run_once(name, run)
write_page(STORE.update_summary())

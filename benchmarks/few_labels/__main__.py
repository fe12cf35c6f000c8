"""Run the few-label benchmark on one thread, and write its tables in docs/results.md.

Each finished run is kept in outputs/few_labels, and a restart goes on from there. Several processes share the work.
The figures go to benchmarks/results/few_labels.json. LASA_DATA_DIR holds the data.
"""

import argparse
import os

import torch

from ..store import SEEDS
from . import STORE
from .jobs import GROUPS, jobs
from .rival import PYTHON
from .tables import write_page

parser = argparse.ArgumentParser(prog="python -m benchmarks.few_labels", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; with none, only the tables are written")
parser.add_argument("--seeds", type=int, choices=(1, 2, 3), help="stop at this many seeds")
args = parser.parse_args()
if unknown := set(args.groups) - set(GROUPS):
    parser.error(f"no group is named {', '.join(sorted(unknown))}")
if args.groups and "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")
if any("setfit" in group for group in args.groups) and PYTHON not in os.environ:
    parser.error(f"set {PYTHON} to the Python of an environment that has setfit")

os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
torch.set_num_threads(1)
for group in args.groups:
    for name, run in jobs(group, SEEDS[: args.seeds]):
        STORE.run_once(name, run)
write_page(STORE.update_summary())

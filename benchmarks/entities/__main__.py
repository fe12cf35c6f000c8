"""Run the entity benchmark on one thread, and write its tables in docs/results.md.

Each finished run is kept in outputs/entities, and a restart goes on from there. Several processes share the work.
The figures go to benchmarks/results/entities.json. LASA_DATA_DIR holds the data.
"""

import argparse
import os

import torch

from ..store import SEEDS
from . import STORE
from .jobs import GROUPS, jobs
from .rival import PYTHON
from .tables import write_page

parser = argparse.ArgumentParser(prog="python -m benchmarks.entities", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; with none, only the tables are written")
parser.add_argument(
    "--seeds", type=int, choices=(1, 2, 3), help="stop at this many seeds; a later run adds the others"
)
args = parser.parse_args()
if unknown := set(args.groups) - set(GROUPS):
    parser.error(f"no group is named {', '.join(sorted(unknown))}")
if args.groups and "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")
if "span-marker" in args.groups and PYTHON not in os.environ:
    parser.error(f"set {PYTHON} to the Python of an environment that has span-marker")

os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
torch.set_num_threads(1)
for group in args.groups:
    for job in jobs(group, SEEDS[: args.seeds]):
        if all(map(STORE.finished, job.needs)):
            STORE.run_once(job.name, job.run)
        else:
            print(f"{job.name} is left for a later start: another process is training its model.")
write_page(STORE.update_summary())

"""Run the paper's experiments, and write docs/reproduction.md from all results so far.

Each finished run is saved in benchmarks/results at once, and a restart goes on from there. LASA_DATA_DIR holds the
data, except for the group `paper`, which reads it from the Hub and needs a GPU.
"""

import argparse
import logging

from .experiments import EXPERIMENTS
from .page import write_page

groups = {experiment.group for experiment in EXPERIMENTS.values()}
parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduction", description=__doc__)
parser.add_argument("names", nargs="*", help=f"experiments, or groups of them: {', '.join(sorted(groups))}")
parser.add_argument("--seeds", type=int, help="stop at this many seeds, from 2 up; a later run adds the others")
parser.add_argument("--list", action="store_true", help="list the experiments and their state")
args = parser.parse_args()
if unknown := set(args.names) - groups - set(EXPERIMENTS):
    parser.error(f"no experiment or group is named {', '.join(sorted(unknown))}")
if args.seeds is not None and args.seeds < 2:
    parser.error("an interval takes two seeds or more")

logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("lasa_hf").setLevel(logging.INFO)
for name, experiment in EXPERIMENTS.items():
    if args.list:
        done = len((experiment.report() or {}).get("seeds", ()))
        print(f"{name:<55}{experiment.group:<8}{done} of {experiment.recipe['seeds']} seeds")
    elif {name, experiment.group} & set(args.names):
        print(name, experiment.run(args.seeds)["verdict"], flush=True)
        write_page()
write_page()

"""Run the paper's experiments, and write its tables and plots in docs/results.md from the saved summaries.

Each finished run is kept in outputs/reproduction, and a restart goes on from there. A finished experiment replaces its
summary in benchmarks/results. LASA_DATA_DIR holds the data, except for the group `paper`, which reads it from the Hub
and needs a GPU.
"""

import argparse
import logging
import os

from .experiments import BF16, EMULATED_BF16, EXPERIMENTS, FP32
from .tables import write_page

groups = {experiment.group for experiment in EXPERIMENTS.values()}
parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduction", description=__doc__)
parser.add_argument("names", nargs="*", help=f"experiments, or groups of them: {', '.join(sorted(groups))}")
parser.add_argument("--seeds", type=int, help="stop at this many seeds, from 2 up; a later run adds the others")
parser.add_argument("--precision", choices=(FP32, BF16, EMULATED_BF16), help="default: bf16 if the hardware has it")
parser.add_argument("--list", action="store_true", help="list the experiments and the seeds in their summaries")
args = parser.parse_args()
if unknown := set(args.names) - groups - set(EXPERIMENTS):
    parser.error(f"no experiment or group is named {', '.join(sorted(unknown))}")
if args.seeds is not None and args.seeds < 2:
    parser.error("an interval takes two seeds or more")

if args.list:
    for name, experiment in EXPERIMENTS.items():
        done = len((experiment.summary() or {}).get("seeds", ()))
        print(f"{name:<55}{experiment.group:<8}{done} of {experiment.recipe['seeds']} seeds")
    parser.exit()
chosen = [experiment for name, experiment in EXPERIMENTS.items() if {name, experiment.group} & set(args.names)]
if "LASA_DATA_DIR" not in os.environ and any(experiment.group != "paper" for experiment in chosen):
    parser.error("set LASA_DATA_DIR")

logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("lasa_hf").setLevel(logging.INFO)
for experiment in chosen:
    print(experiment.name, experiment.run(args.seeds, args.precision), flush=True)
write_page()

"""Run studies of the span head. Each finished run is saved at once, and a restart goes on from there."""

import argparse
import logging

from .experiments import STUDIES

parser = argparse.ArgumentParser(prog="python -m benchmarks.ideas", description=__doc__)
parser.add_argument("studies", nargs="*")
parser.add_argument("--tasks", nargs="+")
args = parser.parse_args()
logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("lasa_hf").setLevel(logging.INFO)
for study in map(STUDIES.__getitem__, args.studies):
    for task in args.tasks or study.tasks:
        study.run(task)

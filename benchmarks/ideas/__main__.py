"""Run studies of the span head, and write the tables of docs/results.md from all results so far.

Each finished run is saved in benchmarks/results/ideas at once, and a restart goes on from there. LASA_DATA_DIR holds
the data.
"""

import argparse
import logging
import os

from .studies import STUDIES
from .summary import save_summary
from .tables import write_page

tasks = list(dict.fromkeys(task for study in STUDIES.values() for task in study.tasks))
parser = argparse.ArgumentParser(prog="python -m benchmarks.ideas", description=__doc__)
parser.add_argument("studies", nargs="*", help=", ".join(STUDIES))
parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks, help="only these, to share out a study")
args = parser.parse_args()
if unknown := set(args.studies) - set(STUDIES):
    parser.error(f"no study is named {', '.join(sorted(unknown))}")
if args.studies and "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")

logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("lasa_hf").setLevel(logging.INFO)
for study in map(STUDIES.__getitem__, args.studies):
    for task in (task for task in args.tasks if task in study.tasks):
        study.run(task)
    save_summary(study)
write_page()

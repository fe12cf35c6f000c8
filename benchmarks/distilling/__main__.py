"""Run the benchmark of distilling on one thread, and write its tables in docs/results.md.

Run the groups in their order. `rivals` and `speed` need model2vec[distill,train] and fasttext-wheel. Each finished run
is kept in outputs/distilling, and its figures in benchmarks/results/distilling.json. LASA_DATA_DIR holds the data.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

from ..store import SEEDS, Result
from . import STORE
from .controls import CONTROLS, control
from .rivals import RIVALS, rival
from .students import large_file, speed, student
from .tables import TIMED, write_page
from .teachers import CORPORA, teacher, teachers_pass

_GROUPS = ("teachers", "students", "controls", "rivals", "speed")


def _jobs(group: str, name: str, seeds: Sequence[int]) -> Iterator[tuple[str, Callable[[Path], Result]]]:
    if group == "teachers":
        yield from (("teacher", partial(teacher, name)), ("pass", partial(teachers_pass, name)))
    elif group == "students":
        yield from ((f"student.{seed}", partial(student, name, seed)) for seed in seeds)
    elif group == "controls":
        yield from ((f"{kind}.{seed}", partial(control, name, kind, seed)) for seed in seeds for kind in CONTROLS)
    elif group == "rivals":
        yield from ((kind, partial(rival, name, kind)) for kind in RIVALS)
    elif name == TIMED:
        yield from (("speed", partial(speed, name)), ("file", partial(large_file, name)))


parser = argparse.ArgumentParser(prog="python -m benchmarks.distilling", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(_GROUPS)}; with none, only the tables are written")
parser.add_argument("--seeds", type=int, choices=(1, 2, 3), help="stop at this many seeds")
parser.add_argument("--data", nargs="+", choices=list(CORPORA), default=list(CORPORA))
args = parser.parse_args()
if unknown := set(args.groups) - set(_GROUPS):
    parser.error(f"no group is named {', '.join(sorted(unknown))}")
if args.groups and "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")

os.environ |= {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
torch.set_num_threads(1)
for group in args.groups:
    for name in args.data:
        for job, run in _jobs(group, name, SEEDS[: args.seeds]):
            STORE.run_once(f"{name}.{job}", run)
write_page(STORE.update_summary())

"""Make chosen runs of an experiment, so that several processes can share it out.

On a CPU with few cores, processes with one thread each train faster than one with all. When they have ended,
`python -m benchmarks.reproduction NAME` makes any runs that are missing, and compares all.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from lasa_hf.workflows.comparing.arms import read_arms
from lasa_hf.workflows.comparing.folder import ComparisonFolder
from lasa_hf.workflows.comparing.runs import Runner

from .experiments import EXPERIMENTS, Experiment
from .widened_products import WidenedProducts


def make_run(experiment: Experiment, name: str, seed: int, emulate_bf16: bool = False) -> None:
    data, folder = experiment.data(), ComparisonFolder(experiment.folder)
    arms = {arm.name: arm for arm in read_arms(experiment.arms, experiment.model, None, data._schema)}
    if name not in arms:
        raise SystemExit(f"{experiment.name} has the arms {', '.join(arms)}, not {name}.")
    arguments = {key: value for key, value in experiment.recipe.items() if key != "seeds"}
    sizes = arguments.pop("max_length"), arguments.pop("batch_size")
    with (
        tempfile.TemporaryDirectory(prefix="lasa-") as scratch,
        closing(Runner(data, Path(scratch), None, False, *sizes, arguments, False)) as runner,
    ):
        folder.record_recipe(runner.recipe())
        if folder.find(arms[name], seed):
            return
        if emulate_bf16:
            # The precision is the hardware's choice, and no part of the folder's recipe.
            runner.arguments = arguments | {"bf16": True}
            with WidenedProducts():
                run = runner.run(arms[name], seed) | {"emulated_bf16": True}
        else:
            run = runner.run(arms[name], seed)
        folder.keep(run)


if __name__ == "__main__":
    # The arms of a frozen experiment share the encoder's work, which they cannot do from different processes.
    names = [name for name, experiment in EXPERIMENTS.items() if experiment.group != "frozen"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduction.single_run", description=__doc__)
    parser.add_argument("experiment", choices=names, metavar="NAME")
    parser.add_argument("seed", type=int, help="the seeds count up from 42")
    parser.add_argument("arms", nargs="+")
    parser.add_argument("--emulate-bf16", action="store_true", help="to add to bf16 runs on a CPU without bf16")
    args = parser.parse_args()
    for arm in args.arms:
        make_run(EXPERIMENTS[args.experiment], arm, args.seed, args.emulate_bf16)

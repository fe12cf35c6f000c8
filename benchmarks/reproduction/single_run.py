"""Make chosen runs of an experiment, so that several processes can share it out.

On a CPU with few cores, processes with one thread each train faster than one with all. When they have ended,
`python -m benchmarks.reproduction NAME` makes any runs that are missing, and compares all.
"""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from lasa_hf.comparing.arms import read_arms
from lasa_hf.comparing.folder import ComparisonFolder
from lasa_hf.comparing.runs import Runner

from .experiments import EXPERIMENTS, Experiment
from .widened_products import WidenedProducts

FP32, EMULATED_BF16 = "fp32", "emulated-bf16"


def make_runs(
    experiment: Experiment, seeds: Sequence[int], names: Sequence[str] = (), precision: str | None = None
) -> None:
    """Without `names`, of all arms. Without a `precision`, the hardware chooses it."""
    data, folder = experiment.data(), ComparisonFolder(experiment.folder)
    arms = {arm.name: arm for arm in read_arms(experiment.arms, experiment.model, None, data._schema)}
    if unknown := [name for name in names if name not in arms]:
        raise SystemExit(f"{experiment.name} has the arms {', '.join(arms)}, not {', '.join(unknown)}.")
    arguments = {key: value for key, value in experiment.recipe.items() if key != "seeds"}
    frozen = arguments.pop("freeze_encoder", False)
    sizes = arguments.pop("max_length"), arguments.pop("batch_size")
    emulated = precision == EMULATED_BF16
    with (
        tempfile.TemporaryDirectory(prefix="lasa-") as scratch,
        closing(Runner(data, Path(scratch), None, frozen, *sizes, arguments, False)) as runner,
    ):
        folder.record_recipe(runner.recipe())
        if precision:
            # Each run records its precision, which is no part of the folder's recipe.
            runner.arguments = arguments | {"bf16": emulated}
        for seed, name in itertools.product(seeds, names or arms):
            if not folder.find(arms[name], seed):
                with WidenedProducts() if emulated else nullcontext():
                    run = runner.run(arms[name], seed)
                folder.keep(run | {"emulated_bf16": True} if emulated else run)


def seed_list(text: str) -> list[int]:
    return [int(seed) for seed in text.split(",")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduction.single_run", description=__doc__)
    parser.add_argument("experiment", choices=list(EXPERIMENTS), metavar="NAME")
    parser.add_argument("seeds", type=seed_list, help="one, or several with commas; they count up from 42")
    parser.add_argument("arms", nargs="*", help="default: all")
    precisions = parser.add_mutually_exclusive_group()
    for flag, precision, purpose in (
        ("--fp32", FP32, "to add to fp32 runs, or for a CPU whose bf16 is slow"),
        ("--emulate-bf16", EMULATED_BF16, "to add to bf16 runs on a CPU without bf16"),
    ):
        precisions.add_argument(flag, action="store_const", const=precision, dest="precision", help=purpose)
    args = parser.parse_args()
    make_runs(EXPERIMENTS[args.experiment], args.seeds, args.arms, args.precision)

"""The Trainer's arguments: a recipe's defaults, those for the hardware, and the user's changes to them."""

import dataclasses
import difflib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from ..common.messages import listed_quoted
from ..core.errors_lasa import LaSAError
from ..predict.devices import Device, bf16_is_fast, choose_device

LOWER_IS_BETTER = ("rmse",)
DEFAULT_MAX_LENGTH = 256

_SHORTEST_MAX_LENGTH = 8
_OWN_ARGUMENTS = {"output_dir": "`output`", "resume_from_checkpoint": "`resume`"}
_POSITIVE = (
    "num_train_epochs",
    "learning_rate",
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "gradient_accumulation_steps",
)


def check_arguments(arguments: Mapping[str, Any]) -> None:
    """Refuse now what `TrainingArguments` would accept and then fail on."""
    fields = {field.name: field for field in dataclasses.fields(TrainingArguments) if field.init}
    for name, value in arguments.items():
        if name in _OWN_ARGUMENTS:
            raise LaSAError(f"Use {_OWN_ARGUMENTS[name]} in place of `{name}`.")
        if name not in fields:
            similar = difflib.get_close_matches(name, fields)
            raise LaSAError(
                f"TrainingArguments has no field {name!r}."
                + (f" Similar: {listed_quoted(similar)}." if similar else "")
            )
        for kind, types, wording in (
            (bool, (bool,), "true or false"),
            (int, (int,), "a whole number"),
            (float, (int, float), "a number"),
        ):
            allowed = fields[name].type == kind or (fields[name].type == kind | None and value is not None)
            if allowed and not (isinstance(value, types) and isinstance(value, bool) == (kind is bool)):
                raise LaSAError(f"`{name}` has to be {wording}, not {value!r}.")
        if name.startswith("log_level") and value not in (levels := list(fields[name].metadata["choices"])):
            raise LaSAError(f"`{name}` has to be one of {listed_quoted(levels)}, not {value!r}.")
        if name == "seed" and not 0 <= value < 2**32:
            raise LaSAError(f"`seed` has to be from 0 to {2**32 - 1}, not {value}.")
        if name in _POSITIVE and not 0 < value < math.inf:
            raise LaSAError(f"`{name}` has to be above 0, not {value!r}.")


def check_batch_size(batch_size: int | None, arguments: Mapping[str, Any]) -> None:
    if batch_size is not None and batch_size < 1:
        raise LaSAError(f"`batch_size` has to be at least 1, not {batch_size}.")
    if batch_size and "per_device_train_batch_size" in arguments:
        raise LaSAError("Give `batch_size` or `per_device_train_batch_size`, not both.")


def check_device(device: Device, arguments: Mapping[str, Any]) -> None:
    chosen = choose_device(device)
    if device is not None and "use_cpu" in arguments:
        raise LaSAError("Give `device` or `use_cpu`, not both.")
    if chosen.type != "cpu" and chosen.index is not None and torch.accelerator.device_count() > 1:
        raise LaSAError(
            f"The Trainer takes every GPU that it sees. Pass `device='{chosen.type}'`, and hide the others, as with "
            f"CUDA_VISIBLE_DEVICES={chosen.index}."
        )


@contextmanager
def explained_refusal(unless: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Transformers refuses a setting, or misses the library that it takes, with errors of several kinds."""
    try:
        yield
    except (ImportError, RuntimeError, TypeError, ValueError) as error:
        if isinstance(error, LaSAError) or unless():
            raise
        raise LaSAError(f"The Trainer cannot use these settings: {error}") from error


def choose_max_length(asked: int | None, limit: int | None, own: int = DEFAULT_MAX_LENGTH) -> int:
    """`own` is the length that the model was trained with, which may be under the `limit` of its positions."""
    if asked is None:
        return min(DEFAULT_MAX_LENGTH, own, limit or own)
    if asked < _SHORTEST_MAX_LENGTH or asked > (limit or asked):
        bounds = (
            f"from {_SHORTEST_MAX_LENGTH} to {limit} for this encoder" if limit else f"{_SHORTEST_MAX_LENGTH} or more"
        )
        raise LaSAError(f"`max_length` has to be {bounds}, not {asked}.")
    return asked


def training_arguments(
    folder: Path,
    rows: int,
    defaults: Mapping[str, Any],
    batch_size: int | None,
    overrides: Mapping[str, Any],
    device: Device = None,
) -> tuple[TrainingArguments, dict[str, Any]]:
    """The Trainer's arguments, and those of them that decide the result.

    `defaults` are a recipe's, with its `batch_size`. That is shared out among the devices, so that their number does
    not change the recipe.
    """
    on_cpu = overrides.get("use_cpu", choose_device(device).type == "cpu")
    precision_is_set = overrides.get("fp16") or os.environ.get("ACCELERATE_MIXED_PRECISION", "no") != "no"
    recipe = {**defaults, "bf16": not precision_is_set and bf16_is_fast(on_cpu), **overrides}
    usual = recipe.pop("batch_size")
    total = batch_size or usual
    steps = overrides.get("max_steps", 0)
    steps = steps if steps > 0 else recipe["num_train_epochs"] * rows / total
    housekeeping = {
        "use_cpu": on_cpu,
        "save_steps": min(max(20, int(steps / 10)), 500),
        "save_total_limit": 1,
        "logging_steps": min(max(1, int(steps / 10)), 500),
        "per_device_eval_batch_size": 32,
        "ddp_find_unused_parameters": False,
    }
    if overrides.get("load_best_model_at_end"):
        strategy = overrides.get("eval_strategy", "epoch")
        housekeeping |= {"eval_strategy": strategy, "save_strategy": strategy}
        housekeeping["eval_steps"] = housekeeping["save_steps"] = overrides.get(
            "eval_steps", housekeeping["save_steps"]
        )
    # The Trainer takes any metric that is not named a loss for one to raise.
    if str(overrides.get("metric_for_best_model")).removeprefix("eval_") in LOWER_IS_BETTER:
        housekeeping["greater_is_better"] = False
    with explained_refusal():
        args = TrainingArguments(str(folder), **housekeeping | recipe)

    devices = args.world_size * max(1, args.n_gpu)
    if "per_device_train_batch_size" not in overrides:
        if batch_size and batch_size % devices:
            raise LaSAError(f"`batch_size={batch_size}` cannot be shared evenly among {devices} devices.")
        args.per_device_train_batch_size = max(1, total // devices)
    recipe["batch_size"] = args.per_device_train_batch_size * devices
    incidental = ("save_", "log", "report_", "disable_tqdm", "run_name", "dataloader_num_workers")
    return args, {name: _public(value) for name, value in recipe.items() if not name.startswith(incidental)}


def _public(value: Any) -> Any:
    """A setting that names a file, without its folders: settings get published."""
    return Path(value).name if isinstance(value, str | os.PathLike) and os.path.isfile(value) else value

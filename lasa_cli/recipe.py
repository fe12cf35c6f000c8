"""The flags that say how to train, shared by the commands that do."""

import argparse
import json
from contextlib import suppress
from typing import Any

from .commands import add_model_flags, model_options
from .messages import UsageError
from .variant import add_variant_flags, variant_settings

_LORA_RANK = 8
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that leaves one model in --output."""
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in --output")
    add_hub_flag(parser)


def add_hub_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--push-to-hub",
        metavar="REPO",
        nargs="?",
        const="",
        help="upload the result, privately (default: the folder's name)",
    )


def add_recipe_flags(parser: argparse.ArgumentParser, title: str, length: bool = True) -> Any:
    add_model_flags(parser)
    recipe = parser.add_argument_group(title)
    recipe.add_argument("--epochs", metavar="N", type=float, help="passes over the data")
    recipe.add_argument("--learning-rate", metavar="X", type=float, help="the peak learning rate")
    recipe.add_argument("--batch-size", metavar="N", type=int, help="rows in a batch, in total over all devices")
    if length:
        recipe.add_argument("--max-length", metavar="N", type=int, help="most tokens read at once (default: 256)")
    recipe.add_argument("--seed", metavar="N", type=int, help="the random seed (default: 42)")
    recipe.add_argument(
        "--set", metavar="NAME=VALUE", type=setting, action="append", default=[], help="set a TrainingArguments field"
    )
    return recipe


def add_fit_flags(parser: argparse.ArgumentParser, title: str) -> None:
    """For a command that trains on labelled data."""
    recipe = add_recipe_flags(parser, title)
    recipe.add_argument(
        "--recipe",
        choices=("auto", "standard", "few-labels"),
        default="auto",
        help="the training schedule (default: auto, by the task and the number of rows)",
    )
    recipe.add_argument("--shots", metavar="N", type=int, help="train on N examples of each class")
    recipe.add_argument("--freeze-encoder", action="store_true", help="train only the head, which is much faster")
    recipe.add_argument("--lora", action="store_true", help="freeze the encoder; train a LoRA adapter and the head")
    recipe.add_argument(
        "--lora-rank", metavar="N", type=int, help=f"the adapter's rank; implies --lora (default: {_LORA_RANK})"
    )
    recipe.add_argument("--dictionary", metavar="FILE", help="a dictionary or a phrase list (default: English)")
    recipe.add_argument(
        "--extend-dictionary",
        metavar="N",
        type=int,
        nargs="?",
        const=3000,
        default=0,
        help="add the N most frequent phrases of the training rows (default N: 3000)",
    )
    add_variant_flags(parser)


def fit_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("recipe", "shots", "freeze_encoder", "dictionary", "extend_dictionary", "max_length", "batch_size")
    return {name: getattr(args, name) for name in names} | {
        "lora_rank": _LORA_RANK if args.lora and args.lora_rank is None else args.lora_rank,
        "variant": variant_settings(args),
        "show_progress": True,
        **model_options(args),
    }


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as weight_decay=0.1")
    name = name.replace("-", "_")
    with suppress(ValueError):
        return name, json.loads(_PYTHON_WORDS.get(value, value))
    with suppress(ValueError):
        return name, float(value)  # JSON has no ".5".
    return name, value


def training_arguments(args: argparse.Namespace) -> dict[str, Any]:
    flags = {"num_train_epochs": args.epochs, "learning_rate": args.learning_rate, "seed": args.seed}
    if getattr(args, "push_to_hub", None) is not None:
        flags |= {"push_to_hub": True, "hub_model_id": args.push_to_hub or None}
    arguments = {name: value for name, value in flags.items() if value is not None}
    for name, value in args.set:
        if arguments.setdefault(name, value) != value:
            raise UsageError(f"`{name}` is given twice, as {arguments[name]!r} and as {value!r}.")
    return arguments

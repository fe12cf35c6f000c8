"""The flags that say how to train, shared by the commands that do."""

import argparse
import json
from contextlib import suppress
from typing import Any

from .messages import UsageError

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that leaves one model in --output."""
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in --output")
    parser.add_argument(
        "--push-to-hub", metavar="REPO", nargs="?", const="", help="upload the result (default: the folder's name)"
    )


def add_recipe_flags(parser: argparse.ArgumentParser, title: str) -> Any:
    recipe = parser.add_argument_group(title)
    recipe.add_argument("--epochs", metavar="N", type=float, help="passes over the data")
    recipe.add_argument("--learning-rate", metavar="X", type=float, help="the peak learning rate")
    recipe.add_argument("--batch-size", metavar="N", type=int, help="rows in a batch, over all devices")
    recipe.add_argument("--max-length", metavar="N", type=int, help="most pieces in a row (default: 256)")
    recipe.add_argument("--seed", metavar="N", type=int, help="for the held-out rows and the training (default: 42)")
    recipe.add_argument(
        "--set", metavar="NAME=VALUE", type=setting, action="append", default=[], help="any TrainingArguments field"
    )
    return recipe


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

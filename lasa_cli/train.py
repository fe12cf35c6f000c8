"""`lasa train`."""

import argparse
import json
from contextlib import suppress
from typing import Any

from .commands import add_command
from .reading import DATA_HELP, add_reading_flags, reading_options
from .reporting import print_scores, reporting, utf8_output
from .terminal import printable_lines

_EXAMPLES = """examples:
  lasa train tickets.csv --model google-bert/bert-base-uncased --output out
  lasa train tickets.csv --text body --label team --dry-run
  lasa train train.conll --validation dev.conll --model lasa-bert --output tagger --epochs 5 --set weight_decay=0.1
  torchrun --nproc-per-node 2 -m lasa_cli train tickets.csv --model google-bert/bert-base-uncased --output out"""

_TASKS = ("classes", "multi-label", "regression", "pair", "tagging")
_SHOWN_ROWS = 3
_LORA_RANK = 8
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Fine-tune a model on labelled data.", _EXAMPLES)
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--model", metavar="NAME", help="a plain encoder or a LaSA checkpoint: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--dry-run", action="store_true", help="show how the data is read, and stop")
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in --output")
    parser.add_argument(
        "--push-to-hub", metavar="REPO", nargs="?", const="", help="upload the result (default: the folder's name)"
    )
    add_reading_flags(parser, labels=True).add_argument(
        "--task", metavar="NAME", choices=_TASKS, help=", ".join(_TASKS)
    )

    held_out = parser.add_argument_group("held-out rows")
    held_out.add_argument("--validation", metavar="DATA", help="data to score on, or the name of a split")
    held_out.add_argument(
        "--validation-share", metavar="X", type=float, help="the share to hold out (default: 0.1; 0.2 of small data)"
    )
    held_out.add_argument("--group-by", metavar="COLUMN", help="keep rows with the same value on one side")

    recipe = parser.add_argument_group("training (defaults suit the data, the encoder and the hardware)")
    recipe.add_argument("--epochs", metavar="N", type=float, help="passes over the data")
    recipe.add_argument("--learning-rate", metavar="X", type=float, help="the peak learning rate")
    recipe.add_argument("--batch-size", metavar="N", type=int, help="rows in a batch, over all devices")
    recipe.add_argument("--max-length", metavar="N", type=int, help="most pieces in a row (default: 256)")
    recipe.add_argument("--seed", metavar="N", type=int, help="for the held-out rows and the training (default: 42)")
    recipe.add_argument(
        "--set", metavar="NAME=VALUE", type=_setting, action="append", default=[], help="any TrainingArguments field"
    )
    recipe.add_argument("--lora", action="store_true", help="freeze the encoder; train a LoRA adapter and the head")
    recipe.add_argument("--lora-rank", metavar="N", type=int, help=f"implies --lora (default: {_LORA_RANK})")
    recipe.add_argument("--dictionary", metavar="FILE", help="a dictionary or a phrase list (default: English)")
    recipe.add_argument(
        "--extend-dictionary",
        metavar="N",
        type=int,
        nargs="?",
        const=3000,
        default=0,
        help="add the N most frequent new phrases of the training split (N: 3000)",
    )
    parser.set_defaults(handler=_train)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as weight_decay=0.1")
    name = name.replace("-", "_")
    with suppress(ValueError):
        return name, json.loads(_PYTHON_WORDS.get(value, value))
    with suppress(ValueError):
        return name, float(value)  # JSON has no ".5".
    return name, value


def _training_arguments(args: argparse.Namespace) -> dict[str, Any]:
    flags = {"num_train_epochs": args.epochs, "learning_rate": args.learning_rate, "seed": args.seed}
    if args.push_to_hub is not None:
        flags |= {"push_to_hub": True, "hub_model_id": args.push_to_hub or None}
    arguments = {name: value for name, value in flags.items() if value is not None}
    for name, value in args.set:
        if arguments.setdefault(name, value) != value:
            raise ValueError(f"`{name}` is given twice, as {arguments[name]!r} and as {value!r}.")
    return arguments


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not (args.model and args.output):
        raise ValueError("Name a --model and an --output folder, or pass --dry-run.")
    arguments = _training_arguments(args)
    from lasa_hf.data import load_data
    from lasa_hf.workflows import train
    from lasa_hf.workflows.recipe import check_arguments
    from lasa_hf.workflows.run_folder import RunFolder

    check_arguments(arguments)
    if not args.dry_run:
        RunFolder(args.output).check(args.resume)
    with reporting() as logger:
        data = load_data(
            args.data,
            validation=args.validation,
            validation_share=args.validation_share,
            group_by=args.group_by,
            seed=arguments.get("seed", 42),
            **reading_options(args),
        )
        if args.dry_run:
            rows = (f"Example: {str(row)[:300]}" for row in data.train.take(min(_SHOWN_ROWS, len(data.train))))
            with utf8_output():
                print(printable_lines("\n".join([str(data), *rows])))
            return
        logger.info(data)
        report = train(
            data,
            args.model,
            args.output,
            dictionary=args.dictionary,
            extend_dictionary=args.extend_dictionary,
            max_length=args.max_length,
            batch_size=args.batch_size,
            lora_rank=_LORA_RANK if args.lora and args.lora_rank is None else args.lora_rank,
            resume=args.resume,
            show_progress=True,
            **arguments,
        )
    if report:
        print_scores(report, details=False)

"""`lasa train`."""

import argparse

from .commands import add_command
from .reading import DATA_HELP, add_reading_flags, reading_options
from .recipe import add_recipe_flags, add_run_flags, training_arguments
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


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Fine-tune a model on labelled data.", _EXAMPLES)
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--model", metavar="NAME", help="a plain encoder or a LaSA checkpoint: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--dry-run", action="store_true", help="show how the data is read, and stop")
    add_run_flags(parser)
    add_reading_flags(parser, labels=True).add_argument(
        "--task", metavar="NAME", choices=_TASKS, help=", ".join(_TASKS)
    )

    held_out = parser.add_argument_group("held-out rows")
    held_out.add_argument("--validation", metavar="DATA", help="data to score on, or the name of a split")
    held_out.add_argument(
        "--validation-share", metavar="X", type=float, help="the share to hold out (default: 0.1; 0.2 of small data)"
    )
    held_out.add_argument("--group-by", metavar="COLUMN", help="keep rows with the same value on one side")

    recipe = add_recipe_flags(parser, "training (defaults suit the data, the encoder and the hardware)")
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


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not (args.model and args.output):
        raise ValueError("Name a --model and an --output folder, or pass --dry-run.")
    arguments = training_arguments(args)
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

"""`lasa train`."""

import argparse

from .commands import add_command
from .messages import UsageError
from .reading import add_training_data, load_training_data
from .recipe import add_recipe_flags, add_run_flags, training_arguments
from .reporting import print_scores, reporting, utf8_output
from .terminal import printable_lines
from .variant import add_variant_flags, variant_settings

_EXAMPLES = """examples:
  lasa train tickets.csv --model google-bert/bert-base-uncased --output out
  lasa train tickets.csv --text body --label team --dry-run
  lasa train train.conll --validation dev.conll --model lasa-bert --output tagger --epochs 5 --set weight_decay=0.1
  torchrun --nproc-per-node 2 -m lasa_cli train tickets.csv --model google-bert/bert-base-uncased --output out"""

_SHOWN_ROWS = 3
_LORA_RANK = 8


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Fine-tune a model on labelled data.", _EXAMPLES)
    parser.add_argument("--model", metavar="NAME", help="a plain encoder or a LaSA checkpoint: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--dry-run", action="store_true", help="show how the data is read, and stop")
    add_run_flags(parser)
    add_training_data(parser)

    recipe = add_recipe_flags(parser, "training (defaults suit the data, the encoder and the hardware)")
    recipe.add_argument("--freeze-encoder", action="store_true", help="train the head alone, encoding each text once")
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
    add_variant_flags(parser)
    parser.set_defaults(handler=_train)


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not (args.model and args.output):
        raise UsageError("Name a --model and an --output folder, or pass --dry-run.")
    arguments = training_arguments(args)
    from lasa_hf.training.arguments import check_arguments
    from lasa_hf.training.run_folder import RunFolder
    from lasa_hf.workflows import train

    check_arguments(arguments)
    if not args.dry_run:
        RunFolder(args.output).check(args.resume)
    with reporting() as logger:
        data = load_training_data(args, arguments.get("seed", 42))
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
            variant=variant_settings(args),
            freeze_encoder=args.freeze_encoder,
            max_length=args.max_length,
            batch_size=args.batch_size,
            lora_rank=_LORA_RANK if args.lora and args.lora_rank is None else args.lora_rank,
            resume=args.resume,
            show_progress=True,
            **arguments,
        )
    if report:
        print_scores(report, details=False)

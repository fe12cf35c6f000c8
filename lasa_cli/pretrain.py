"""`lasa pretrain`."""

import argparse

from .commands import add_command, model_options
from .reading import add_reading_flags, reading_options
from .recipe import add_recipe_flags, add_run_flags, training_arguments
from .reporting import print_table, reporting, utf8_output

_EXAMPLES = """examples:
  lasa pretrain articles/ --model distilbert/distilbert-base-uncased --output adapted
  lasa pretrain tickets.csv --text body --model FacebookAI/roberta-base --output adapted --masking phrases
  accelerate launch -m lasa_cli pretrain corpus.txt.gz --model google-bert/bert-base-cased --output adapted"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Adapt a plain encoder to unlabelled text, by span masking and the span boundary objective."
    parser = add_command(commands, "pretrain", summary, _EXAMPLES)
    parser.add_argument(
        "corpus", metavar="CORPUS", nargs="+", help="text with blank lines between documents, data files, or folders"
    )
    parser.add_argument("--model", metavar="NAME", required=True, help="a plain encoder: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", required=True, help="a new or empty folder")
    add_run_flags(parser)
    add_reading_flags(parser, labels=False, hub=False)
    recipe = add_recipe_flags(parser, "training (defaults: 3 epochs, learning rate 5e-5, batches of 16)")
    recipe.add_argument(
        "--masking", choices=("geometric", "phrases"), default="geometric", help="what to mask (default: geometric)"
    )
    recipe.add_argument(
        "--mlm-probability", metavar="X", type=float, default=0.15, help="of the pieces (default: 0.15)"
    )
    recipe.add_argument("--dictionary", metavar="FILE", help="for --masking phrases (default: English)")
    parser.set_defaults(handler=_pretrain)


def _pretrain(args: argparse.Namespace) -> None:
    arguments = training_arguments(args)
    from lasa_hf.data.writing import to_json
    from lasa_hf.train.arguments import check_arguments
    from lasa_hf.workflows import pretrain

    check_arguments(arguments)
    with reporting():
        report = pretrain(
            args.corpus,
            args.model,
            args.output,
            masking=args.masking,
            mlm_probability=args.mlm_probability,
            dictionary=args.dictionary,
            max_length=args.max_length,
            batch_size=args.batch_size,
            reading=reading_options(args),
            resume=args.resume,
            show_progress=True,
            **model_options(args),
            **arguments,
        )
    if report is None:
        return
    with utf8_output() as stream:
        if stream.isatty():
            rows = [(when, *(f"{loss:.3f}" for loss in report[when].values())) for when in ("before", "after")]
            print_table([("held-out loss", "MLM", "SBO"), *rows])
        else:
            print(to_json(report))

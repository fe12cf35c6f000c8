"""`lasa train`."""

import argparse
from functools import partial

from .commands import add_command, add_terms_flag
from .messages import UsageError
from .reading import add_training_data, load_training_data
from .recipe import add_fit_flags, add_run_flags, fit_options, training_arguments
from .reporting import print_scores, reporting, utf8_output
from .terminal import printable_lines

_EXAMPLES = """examples:
  lasa train tickets.csv --model google-bert/bert-base-uncased --output out
  lasa train tickets.csv --text body --label team --dry-run
  lasa train train.conll --validation dev.conll --model lasa-bert --output tagger --epochs 5 --set weight_decay=0.1
  lasa train notes.txt --terms drugs.tsv --model sentence-transformers/all-MiniLM-L6-v2 --output finder
  torchrun --nproc-per-node 2 -m lasa_cli train tickets.csv --model google-bert/bert-base-uncased --output out"""

_SHOWN_ROWS = 3


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Fine-tune a model on labelled data.", _EXAMPLES)
    parser.add_argument("--model", metavar="NAME", help="a plain encoder or a LaSA checkpoint: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--dry-run", action="store_true", help="show how the data is read, and stop")
    add_terms_flag(parser, "for the model to use, with which DATA needs no labels")
    parser.add_argument("--unlabelled", metavar="TEXTS", help="for entities, raw text to learn from as well")
    add_run_flags(parser)
    add_training_data(parser)

    add_fit_flags(parser, "training (defaults suit the data, the encoder and the hardware)")
    parser.set_defaults(handler=_train)


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not (args.model and args.output):
        raise UsageError("Name a --model and an --output folder, or pass --dry-run.")
    arguments = training_arguments(args)
    from lasa_hf.terms import to_term_list
    from lasa_hf.training.arguments import check_arguments
    from lasa_hf.training.raw_text import load_for_terms
    from lasa_hf.training.run_folder import RunFolder
    from lasa_hf.workflows import train

    check_arguments(arguments)
    if not args.dry_run:
        RunFolder(args.output).check(args.resume)
    with reporting() as logger:
        args.terms = args.terms and to_term_list(args.terms)
        data = load_training_data(args, arguments.get("seed", 42), partial(load_for_terms, terms=args.terms))
        if args.dry_run:
            rows = (f"Example: {str(row)[:300]}" for row in data.train.take(min(_SHOWN_ROWS, len(data.train))))
            with utf8_output():
                print(printable_lines("\n".join([str(data), *rows])))
            return
        logger.info(data)
        options = fit_options(args) | {"resume": args.resume, "unlabelled": args.unlabelled}
        report = train(data, args.model, args.output, **options, **arguments)
    if report:
        print_scores(report, details=False)

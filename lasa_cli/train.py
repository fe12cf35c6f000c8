"""`lasa train`."""

import argparse
import os
import sys
from functools import partial
from typing import Any

from .commands import add_command, add_terms_flag
from .messages import UsageError
from .reading import add_training_data, load_training_data, reading_options
from .recipe import add_fit_flags, add_run_flags, fit_options, training_arguments
from .reporting import print_scores, reporting, utf8_output
from .terminal import printable_lines

_EXAMPLES = """examples:
  lasa train tickets.csv --output model
  lasa train --descriptions labels.csv --output model
  lasa train new_label.csv --model model --output model-2
  lasa train tickets.csv --text body --label team --dry-run
  lasa train train.conll --validation dev.conll --model lasa-bert --output tagger --epochs 5 --set weight_decay=0.1
  lasa train notes.txt --terms drugs.tsv --model sentence-transformers/all-MiniLM-L6-v2 --output finder
  torchrun --nproc-per-node 2 -m lasa_cli train tickets.csv --model google-bert/bert-base-uncased --output out"""

_SHOWN_ROWS = 3


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Fine-tune a model on labelled data.", _EXAMPLES)
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="an encoder or a LaSA checkpoint: a Hub name or a folder (default: all-MiniLM-L6-v2, for English)",
    )
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--dry-run", action="store_true", help="show how the data is read, and stop")
    parser.add_argument("--descriptions", metavar="FILE", help="what each label means; with it, DATA may be left out")
    parser.add_argument(
        "--keep-labels", action=argparse.BooleanOptionalAction, help="whether a trained --model keeps its own labels"
    )
    add_terms_flag(parser, "for the model to use, with which DATA needs no labels")
    parser.add_argument("--unlabelled", metavar="TEXTS", help="for entities, raw text to learn from as well")
    add_run_flags(parser)
    add_training_data(parser, optional=True)

    add_fit_flags(parser, "training (defaults suit the data, the encoder and the hardware)")
    parser.set_defaults(handler=_train)


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not args.output:
        raise UsageError("Name an --output folder, or pass --dry-run.")
    if args.data is None and args.descriptions is None:
        raise UsageError("Name the DATA to train on, or --descriptions of the labels.")
    arguments = training_arguments(args)
    from lasa_hf.teach.raw_text import load_for_terms
    from lasa_hf.terms import to_term_list
    from lasa_hf.train.arguments import check_arguments
    from lasa_hf.train.few.label_texts import described_data, read_descriptions
    from lasa_hf.train.run_folder import RunFolder
    from lasa_hf.train.start import DEFAULT_ENCODER
    from lasa_hf.workflows import train

    check_arguments(arguments)
    if not args.dry_run:
        RunFolder(args.output).check(args.resume)
    with reporting():
        args.terms = args.terms and to_term_list(args.terms)
        described = None if args.descriptions is None else read_descriptions(args.descriptions)
        args.validation_share = "auto" if args.validation_share is None else args.validation_share
        if args.data is None:
            data = described_data(described, args.validation, **reading_options(args))
        else:
            data = load_training_data(args, arguments.get("seed", 42), partial(load_for_terms, terms=args.terms))
        options: dict[str, Any] = fit_options(args)
        options |= {"descriptions": described, "keep_labels": args.keep_labels}
        if args.dry_run:
            _show(data, args, options, arguments)
            return
        options |= {"resume": args.resume, "unlabelled": args.unlabelled}
        report = train(data, args.model or DEFAULT_ENCODER, args.output, **options, **arguments)
    if report:
        print_scores(report, details=False)
        if (estimate := report.get("estimate")) and sys.stdout.isatty():
            print(f"These are estimates, by {estimate['method']}.")


def _show(data: Any, args: argparse.Namespace, options: dict[str, Any], arguments: dict[str, Any]) -> None:
    """How the data is read, and what would be done with it."""
    from lasa_hf.predict.loading import load_config
    from lasa_hf.train.options import Options
    from lasa_hf.train.planning import plan_training
    from lasa_hf.train.start import Start
    from lasa_hf.train.variants import Variant

    chosen = {name: options[name] for name in ("recipe", "shots", "lora_rank", "descriptions", "keep_labels")}
    start = Start(args.model or "", variant=Variant.of(options["variant"]))
    # A trained model's labels count, but a dry run waits for the Hub only if the data cannot do without them.
    needs_labels = args.keep_labels or (data._is_unchecked and len(data.labels) < 2)
    is_read = args.model and (needs_labels or os.path.isdir(args.model))
    config = load_config(args.model, revision=args.revision) if is_read else None
    plan = plan_training(data, start, Options(arguments=arguments, **chosen), config)
    rows = plan.data.train
    examples = (f"Example: {str(row)[:300]}" for row in rows.take(min(_SHOWN_ROWS, len(rows))))
    with utf8_output():
        print(printable_lines("\n".join([str(plan), *examples])))

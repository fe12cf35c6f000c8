"""`lasa train`."""

import argparse
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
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
  lasa train notes.txt --terms drugs.tsv --output finder
  torchrun --nproc-per-node 2 -m lasa_cli train tickets.csv --model google-bert/bert-base-uncased --output out"""

_SHOWN_ROWS = 3


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "train", "Train a classifier or an entity model.", _EXAMPLES)
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="an encoder or a LaSA checkpoint: a Hub name or a folder (default: by the task and the language)",
    )
    parser.add_argument("--output", metavar="DIR", help="a new or empty folder for the trained model")
    parser.add_argument("--dry-run", action="store_true", help="show the data, the plan and a rough time, and stop")
    parser.add_argument("--descriptions", metavar="FILE", help="what each label means; with it, DATA may be left out")
    parser.add_argument(
        "--keep-labels", action=argparse.BooleanOptionalAction, help="keep the labels that --model was trained on"
    )
    parser.add_argument(
        "--no-estimate", dest="estimate", action="store_false", help="save time: hold no row out, and give no figure"
    )
    add_terms_flag(parser, "that the model uses; with one, DATA can be raw text")
    parser.add_argument("--unlabelled", metavar="TEXTS", help="texts without labels, to learn from as well")
    parser.add_argument(
        "--no-unlabelled",
        dest="unlabelled",
        action="store_false",
        default=None,
        help="save time: leave out DATA's rows without a label",
    )
    add_run_flags(parser)
    add_training_data(parser, optional=True)

    add_fit_flags(parser, "training (the defaults depend on the data, the encoder and the hardware)")
    parser.set_defaults(handler=_train)


def _train(args: argparse.Namespace) -> None:
    if not args.dry_run and not args.output:
        raise UsageError("Name an --output folder, or pass --dry-run.")
    if args.data is None and args.descriptions is None:
        raise UsageError("Name the DATA to train on, or --descriptions of the labels.")
    arguments = training_arguments(args)
    from lasa_hf.data.descriptions import described_data, read_descriptions
    from lasa_hf.teach.term_list import load_for_terms
    from lasa_hf.terms import to_term_list
    from lasa_hf.train.arguments import check_arguments
    from lasa_hf.train.run_folder import RunFolder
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
            data = load_training_data(
                args, arguments.get("seed", 42), partial(load_for_terms, terms=args.terms, described=described)
            )
        options: dict[str, Any] = fit_options(args)
        options |= {"descriptions": described, "keep_labels": args.keep_labels, "estimate": args.estimate}
        if args.dry_run:
            _show(data, args, options, arguments)
            return
        options |= {"resume": args.resume, "unlabelled": args.unlabelled}
        report = train(data, args.model, args.output, **options, **arguments)
    if report and (report["rows"] or not sys.stdout.isatty()):
        print_scores(report, details=False)
        if (estimate := report.get("estimate")) and sys.stdout.isatty():
            print(f"These are estimates, by {estimate['method']}.")


def _show(data: Any, args: argparse.Namespace, options: dict[str, Any], arguments: dict[str, Any]) -> None:
    """The plan that the same command would carry out, and the first rows."""
    from lasa_hf.data.rows import BOOKKEEPING
    from lasa_hf.predict.loading import load_config
    from lasa_hf.train.cost import describe_cost
    from lasa_hf.train.default_encoder import choose_model
    from lasa_hf.train.options import Options
    from lasa_hf.train.start import Start
    from lasa_hf.train.variants import Variant
    from lasa_hf.workflows.training import plan_run

    given = {name: options.pop(name) for name in ("dictionary", "revision", "terms")}
    model, why = choose_model(args.model, data)
    start = Start(model, variant=Variant.of(options.pop("variant")), **given)
    # A trained model's labels count, but a dry run waits for the Hub only if the data cannot do without them.
    needs_labels = args.keep_labels or (data.kind.has_one_class and len(data.labels) < 2)
    config = None
    with nullcontext() if needs_labels else suppress(OSError):
        config = load_config(model, revision=args.revision, local_files_only=not needs_labels)
    plan = replace(
        plan_run(data, start, Options.of(**options, **arguments), config, args.unlabelled), model_reason=why
    )
    examples = (f"Example: {str(row)[:300]}" for row in islice(plan.rows.remove_columns([*BOOKKEEPING]), _SHOWN_ROWS))
    with utf8_output():
        print(printable_lines("\n".join([str(plan), describe_cost(plan, config), *examples])))

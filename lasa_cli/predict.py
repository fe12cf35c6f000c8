"""`lasa predict`."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from .commands import add_command, add_fallback_flag, add_terms_flag, add_threshold_flag, model_options
from .messages import UsageError
from .output import ROW_FORMATS, add_output_flags, guarded_output, write_rows
from .reading import add_model_and_data, reading_options
from .reporting import reporting_for

_EXAMPLES = """examples:
  lasa predict out new.csv > labelled.jsonl
  lasa predict out new.xlsx --output labelled.xlsx
  lasa predict out new.csv --top-k 3 --abstain-below 0.8
  lasa predict intents slots new.csv
  echo "My card has not arrived." | lasa predict out - --spans"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "predict", "Label each row of a file with a trained model or an export.", _EXAMPLES)
    add_output_flags(parser, "a .jsonl, .json, .csv or .xlsx file (default: stdout)")
    parser.add_argument(
        "--format", choices=("jsonl", "json", "csv", "xlsx"), help="the output format (default: by its name, or jsonl)"
    )
    parser.add_argument("--spans", action="store_true", help="add the phrases that each text is split into")
    parser.add_argument("--per-entity", action="store_true", help="write a row for each entity, not for each text")
    parser.add_argument("--top-k", metavar="N", type=int, help="add the N likeliest labels, with their scores")
    parser.add_argument("--abstain-below", metavar="P", type=float, help="give no label below the confidence P")
    add_threshold_flag(parser)
    add_fallback_flag(parser)
    add_terms_flag(parser, "to add to the model's own")
    add_model_and_data(parser, labels=False, models="+")
    parser.set_defaults(handler=_predict)


def _predict(args: argparse.Namespace) -> None:
    form = args.format or ROW_FORMATS.get(args.output.suffix.lower() if args.output else "")
    if form is None:
        raise UsageError(
            f"{args.output}: predictions are written as .jsonl, .json, .csv or .xlsx. For another name, pass --format."
        )
    output = guarded_output(args)
    from lasa_hf import LaSAError
    from lasa_hf.common.messages import counted
    from lasa_hf.predict.prediction import predict
    from lasa_hf.predict.rows import EntityRows, FailedRow
    from lasa_hf.predict.unfinished import Unfinished

    errors = []
    # A file may be writable where its folder is not.
    has_room = output and output.is_file and (not args.output.exists() or os.access(args.output.parent, os.W_OK))

    def noting_errors(rows: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for row in rows:
            if isinstance(row, FailedRow):
                errors.append(row["error"])
            yield row

    with reporting_for(args) as logger, Unfinished(args.output) if has_room else nullcontext() as unfinished:
        rows = predict(
            args.model,
            args.data,
            split=args.split,
            spans=args.spans,
            per_entity=args.per_entity,
            top_k=args.top_k,
            abstain_below=args.abstain_below,
            threshold=args.threshold,
            batch_size=args.batch_size,
            unfinished=unfinished,
            show_progress=output is not None or not sys.stdout.isatty(),
            **model_options(args),
            **reading_options(args),
        )
        write_rows(noting_errors(rows), output, form, rows.fields if isinstance(rows, EntityRows) else ())
        if output:
            logger.info(f"Saved the predictions in {args.output}.")
    if errors:
        raise LaSAError(f"{counted(len(errors), 'row')} got an 'error' and no prediction. The first is {errors[0]}")

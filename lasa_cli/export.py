"""`lasa export`."""

import argparse
import json
import sys

from .commands import add_command, add_model_flags, model_options
from .reading import add_reading_flags, reading_options
from .reporting import figure, reporting

_EXAMPLES = """examples:
  lasa export out out-onnx
  lasa export out out-int8 --int8 --data checked.csv"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "export", "Convert a model to ONNX, which runs without torch.", _EXAMPLES)
    parser.add_argument("model", metavar="DIR", help="a trained model: a folder or a Hub name")
    parser.add_argument("output", metavar="OUT", help="a new or empty folder")
    parser.add_argument("--int8", action="store_true", help="quantise the weights: smaller and faster, less exact")
    parser.add_argument("--data", metavar="DATA", help="labelled data on which to compare the export with the model")
    parser.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    add_model_flags(parser, device=False)
    add_reading_flags(parser, labels=True)
    parser.set_defaults(handler=_export)


def _export(args: argparse.Namespace) -> None:
    from lasa_hf.workflows import export

    with reporting() as logger:
        options = model_options(args) | reading_options(args)
        report = export(args.model, args.output, int8=args.int8, data=args.data, split=args.split, **options)
        shapes = ", ".join(f"{rows}×{length}" for rows, length in report["shapes"])
        logger.info(f"At shapes {shapes}, logits differ from torch's by at most {report['largest_difference']:.1e}.")
        if args.int8:
            advice = "" if args.data else " --data shows what that costs on your labelled rows."
            logger.info(f"After quantising they differ by up to {report['int8_largest_difference']:.2g}.{advice}")
        if scores := report.get("scores"):
            before, after = (figure(scores[side]) for side in ("model", "export"))
            logger.info(f"On {scores['rows']:,} rows, {scores['metric']} goes from {before} to {after}.")
        logger.info(f"Saved the export in {args.output} ({report['bytes'] / 1e6:,.1f} MB).")
    if not sys.stdout.isatty():
        print(json.dumps(report))

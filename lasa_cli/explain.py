"""`lasa explain`."""

import argparse
import os
import sys
from typing import Any

from .commands import add_command, add_model_flags, model_options
from .messages import UsageError
from .output import add_output_flags, guarded_output
from .reading import add_reading_flags, reading_options
from .reporting import reporting, utf8_output

_EXAMPLES = """examples:
  lasa explain out "The battery died after a week."
  lasa explain out "She moved to New York." "She lives in America." --label entailment
  lasa explain out "The battery died after a week." --output page.html
  lasa explain out --data reviews.csv --sample 500"""

_SUFFIXES = {".html": "html", ".htm": "html", ".json": "json", ".txt": "text"}
_DATA_FLAGS = ("top", "sample", "split")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "explain", "Show which phrases led to a prediction.", _EXAMPLES)
    parser.add_argument("model", metavar="DIR", help="a trained model or an export: a folder or a Hub name")
    parser.add_argument("texts", metavar="TEXT", nargs="+", help="a text, or the two texts of a pair")
    parser.add_argument("--label", metavar="NAME", dest="explained", help="which label (default: the likeliest)")
    add_output_flags(parser, "write to an .html, .json or .txt file")
    parser.add_argument("--format", choices=("text", "json", "html"), help="(default: by --output; json if piped)")
    parser.add_argument("--batch-size", metavar="N", type=int, default=32, help="masked texts at a time (default: 32)")
    add_model_flags(parser)
    whole = parser.add_argument_group("a whole file")
    whole.add_argument("--data", action="store_true", help="read TEXT as a file, and rank its phrases for each label")
    whole.add_argument("--top", metavar="N", type=int, help="how many phrases to list per label (default: 10)")
    whole.add_argument("--sample", metavar="N", type=int, help="explain only N random rows (default: all)")
    whole.add_argument("--split", metavar="NAME", help="which split of a folder or a Hub data set")
    add_reading_flags(parser, labels=False)
    parser.set_defaults(handler=_explain)


def _output_format(args: argparse.Namespace) -> str:
    if args.format:
        return args.format
    if args.output is None:
        return "text" if sys.stdout.isatty() else "json"
    if args.output.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{args.output}: name an .html, .json or .txt file, or pass --format.")
    return _SUFFIXES[args.output.suffix.lower()]


def _data_options(args: argparse.Namespace) -> dict[str, Any]:
    options = {name: value for name in _DATA_FLAGS if (value := getattr(args, name)) is not None}
    options |= reading_options(args)
    if len(args.texts) > (1 if args.data else 2):
        wanted = "--data takes one file" if args.data else "Give one text or a pair, each in quotes"
        raise UsageError(f"{wanted}, not {len(args.texts)} arguments.")
    if options and not args.data:
        raise UsageError(f"--{next(iter(options)).replace('_', '-')} is for a whole file, so it goes with --data.")
    if not args.data and (args.texts[0] == "-" or os.path.isfile(args.texts[0])):
        raise UsageError(f"{args.texts[0]} names a file. Add --data to read it, or a space to explain it as a text.")
    return options


def _explain(args: argparse.Namespace) -> None:
    form, options = _output_format(args), _data_options(args)
    output = guarded_output(args, *args.texts if args.data else ())
    from lasa_hf.data.writing import to_json
    from lasa_hf.predict.loaded import load_backend
    from lasa_hf.quality.explaining import rank_phrases
    from lasa_hf.quality.explaining.texts import explain_with

    from .explanation_text import explanation_text, ranking_text

    result: Any
    with reporting() as logger:
        if args.data:
            settings = {"label": args.explained, "batch_size": args.batch_size, "show_progress": True}
            result = rank_phrases(args.model, args.texts[0], **settings, **model_options(args), **options)
        else:
            pair = args.texts[1] if len(args.texts) == 2 else None
            backend = load_backend(args.model, args.batch_size, **model_options(args))
            result = explain_with(backend, args.texts[0], pair, args.explained)
        if form == "text":
            colour = args.output is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            content = ranking_text(result) if args.data else explanation_text(result, colour)
        else:
            content = result.to_html(args.model) if form == "html" else to_json(result.to_dict()) + "\n"
        if output:
            output.write(content.encode())
            logger.info(f"Saved the explanation in {args.output}.")
            return
    # Each format has made the user's text harmless already, and the colours have to reach the terminal.
    with utf8_output() as stream:
        stream.write(content)

"""`lasa segment`."""

import argparse
import json

from .commands import add_command
from .terminal import printable


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Show the spans of each text, one text to a line."
    parser = add_command(commands, "segment", summary)
    parser.add_argument("texts", metavar="TEXT", nargs="+")
    parser.add_argument("--dictionary", metavar="FILE", help="a dictionary or a phrase list (default: English)")
    parser.add_argument("--json", action="store_true", help="print each text's spans as a JSON list")
    parser.set_defaults(handler=_segment)


def _segment(args: argparse.Namespace) -> None:
    from lasa_hf import PhraseDictionary
    from lasa_hf.core.segmenters_lasa import span_texts
    from lasa_hf.phrases import english_dictionary

    dictionary = english_dictionary() if args.dictionary is None else PhraseDictionary.load(args.dictionary)
    for text in args.texts:
        spans = span_texts(text, dictionary)
        print(json.dumps(spans) if args.json else " ".join(f"[{printable(span)}]" for span in spans))

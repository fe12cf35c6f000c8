"""The flags that choose a variant of the method."""

import argparse
from typing import Any

_SEGMENTERS = ("dictionary", "random", "nltk", "none")
_HEADS = ("cnn-cnn", "cnn-aligned", "cnn-max", "attention-max", "attention-attention", "mean")
_SETTINGS = ("segmenter", "head_type", "use_first_token", "max_spans", "max_span_length", "dictionary_size")


def add_variant_flags(parser: argparse.ArgumentParser, *more_segmenters: str) -> None:
    group = parser.add_argument_group("variants of the LaSA method (any of these turns on the span head)")
    segmenters = _SEGMENTERS + more_segmenters
    group.add_argument("--segmenter", metavar="NAME", choices=segmenters, help=", ".join(segmenters))
    group.add_argument("--head-type", metavar="NAME", choices=_HEADS, help=", ".join(_HEADS))
    group.add_argument(
        "--use-first-token", action=argparse.BooleanOptionalAction, help="classify from the first token as well"
    )
    group.add_argument("--max-spans", metavar="N", type=int, help="most spans in a row")
    group.add_argument("--max-span-length", metavar="N", type=int, help="most tokens in a span")
    group.add_argument("--dictionary-size", metavar="N", type=int, help="keep the N most frequent phrases")


def variant_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}

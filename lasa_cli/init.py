"""`lasa init`."""

import argparse
import sys

from .commands import add_command, add_model_flags, add_terms_flag, model_options
from .terminal import printable
from .variant import add_variant_flags, variant_settings


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Make a LaSA base checkpoint from a plain encoder."
    parser = add_command(commands, "init", summary)
    parser.add_argument("encoder", metavar="ENCODER", help="a Hub name or a folder")
    parser.add_argument("output", metavar="OUT", help="a new or empty folder")
    parser.add_argument("--dictionary", metavar="FILE", help="a dictionary or a phrase list (default: English)")
    add_terms_flag(parser, "for the model to use")
    add_model_flags(parser, device=False)
    add_variant_flags(parser, "supplied")
    parser.set_defaults(handler=_init)


def _init(args: argparse.Namespace) -> None:
    from lasa_hf.workflows import init_checkpoint

    init_checkpoint(args.encoder, args.output, args.dictionary, variant=variant_settings(args), **model_options(args))
    print(f"Saved a LaSA base checkpoint in {printable(args.output)}.", file=sys.stderr)

"""What the commands' parsers have in common."""

import argparse
from typing import Any


def add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, examples: str | None = None
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(parser=parser)
    return parser


def add_model_flags(parser: argparse.ArgumentParser, *, device: bool = True) -> None:
    """For a command that loads a model and, with `device`, runs it."""
    parser.add_argument("--revision", metavar="NAME", help="the branch, tag or commit of a model on the Hub")
    if device:
        parser.add_argument("--device", metavar="NAME", help="such as cpu, cuda or mps (default: a GPU, if any)")


def add_terms_flag(parser: Any, purpose: str) -> None:
    parser.add_argument("--terms", metavar="FILE", action="append", help=f"a term list {purpose}; can be repeated")


def add_fallback_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fallback", metavar="MODEL", help="a distilled model's teacher, for the texts it is unsure of"
    )


def add_threshold_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold", metavar="P", type=float, help="give the entities that score above P (default: the model's own)"
    )


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("device", "revision", "terms", "fallback") if name in args}

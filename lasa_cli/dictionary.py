"""`lasa dictionary build` and `lasa dictionary info`."""

import argparse
import heapq
import os
import re
import sys
from collections import Counter
from pathlib import Path

from .terminal import printable

_BUILD_EXAMPLES = """examples:
  lasa dictionary build articles/ notes.txt.gz --output phrases.lasa.gz
  lasa dictionary build --dataset Salesforce/wikitext --config wikitext-103-raw-v1 --output wikitext.lasa.gz"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Build or describe a phrase dictionary."
    parser = commands.add_parser("dictionary", help=summary, description=summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    summary = "Count the 2- to 5-word phrases of a corpus and save the most frequent."
    build = actions.add_parser(
        "build",
        help=summary,
        description=summary,
        epilog=_BUILD_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    build.add_argument("corpus", metavar="CORPUS", nargs="*", help="plain, .gz or .xz text files, or folders of them")
    build.add_argument("--output", metavar="FILE", required=True, help="gzipped if the name ends in .gz")
    build.add_argument("--min-count", metavar="N", type=int, default=11, help="fewest uses of a phrase (default: 11)")
    build.add_argument("--max-size", metavar="N", type=int, default=400_000, help="most phrases (default: 400000)")
    build.add_argument(
        "--memory-limit", metavar="SIZE", type=_size, default="1.5GB", help="spill to disk beyond it (default: 1.5GB)"
    )
    build.add_argument("--source", metavar="TEXT", help="credit for the corpus, saved in the dictionary")
    build.add_argument("--license", metavar="TEXT", default="", help="the corpus's terms, saved in the dictionary")
    hub = build.add_argument_group("Hub data sets")
    hub.add_argument("--dataset", metavar="NAME", help="a data set to count, instead of files or as well")
    hub.add_argument("--config", metavar="NAME", help="its configuration")
    hub.add_argument("--split", metavar="NAME", default="train", help="its split (default: train)")
    hub.add_argument("--column", metavar="NAME", default="text", help="its text column (default: text)")
    build.set_defaults(handler=_build)

    summary = "Check a dictionary and describe it."
    info = actions.add_parser("info", help=summary, description=summary)
    info.add_argument("file", metavar="FILE", nargs="?", help="a dictionary or a phrase list (default: English)")
    info.set_defaults(handler=_info)


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", text.upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1500MB or 4GB")
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** (2 + "MGT".index(unit)))


def _check_output(output: Path, corpus: list[Path]) -> None:
    """Fail before the counting, not after it."""
    if output.is_dir():
        raise ValueError(f"{output} is a folder. --output names a file.")
    if output.resolve() in {path.resolve() for path in corpus}:
        raise ValueError(f"{output} is part of the corpus. Choose another --output.")
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"{output} cannot be written: {folder} is not a writable folder.")


def _build(args: argparse.Namespace) -> None:
    if not args.corpus and not args.dataset:
        raise ValueError("Name a corpus: text files, folders, or --dataset NAME.")
    from lasa_hf.phrases import build_dictionary
    from lasa_hf.phrases.corpus import find_files, stream_dataset

    files = find_files(args.corpus)
    _check_output(Path(args.output), files)
    dictionary = build_dictionary(
        files,
        texts=stream_dataset(args.dataset, args.config, args.split, args.column) if args.dataset else (),
        min_count=args.min_count,
        max_size=args.max_size,
        memory_limit=args.memory_limit,
        source=args.source or args.dataset or "",
        license=args.license,
        show_progress=sys.stderr.isatty(),
    )
    if not dictionary:
        raise ValueError(f"No phrase occurs {args.min_count} times or more. Lower --min-count, or add text.")
    dictionary.save(args.output)
    print(f"Saved {len(dictionary):,} phrases in {printable(args.output)}.", file=sys.stderr)


def _info(args: argparse.Namespace) -> None:
    from lasa_hf import PhraseDictionary
    from lasa_hf.phrases import english_dictionary

    dictionary = english_dictionary() if args.file is None else PhraseDictionary.load(args.file)
    counts = dict(dictionary.items())
    lengths = Counter(phrase.count(" ") + 1 for phrase in counts)
    facts = {"Phrases": f"{len(dictionary):,}"}
    facts |= {f"  of {words} words": f"{phrases:,}" for words, phrases in sorted(lengths.items())}
    if any(counts.values()):
        facts["Counts"] = f"{min(counts.values()):,} to {max(counts.values()):,}"
        facts["Most frequent"] = ", ".join(heapq.nlargest(5, counts, key=counts.__getitem__))
    facts |= {"Source": dictionary.source, "Licence": dictionary.license, "SHA-256": dictionary.checksum}
    for name, value in facts.items():
        if value:
            print(f"{name + ':':<16}{printable(value)}")

"""`lasa dictionary build` and `lasa dictionary info`."""

import argparse
import heapq
import re
import sys
from collections import Counter
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .commands import add_command
from .messages import UsageError
from .output import add_output_flags, guarded_output
from .reading import add_reading_flags, reading_options
from .terminal import printable, table_text

_BUILD_EXAMPLES = """examples:
  lasa dictionary build articles/ notes.txt.gz --output phrases.lasa.gz
  lasa dictionary build tickets.csv --extend english --min-count 3 --max-size 3000 --output tickets.lasa.gz
  lasa dictionary build --dataset Salesforce/wikitext --config wikitext-103-raw-v1 --output wikitext.lasa.gz"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    summary = "Build or describe a phrase dictionary."
    parser = add_command(commands, "dictionary", summary)
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    summary = "Count the 2- to 5-word phrases of a corpus and save the most frequent."
    build = add_command(actions, "build", summary, _BUILD_EXAMPLES)
    build.add_argument("corpus", metavar="CORPUS", nargs="*", help="text files, data files, or folders of them")
    add_output_flags(build, "gzipped if the name ends in .gz", required=True)
    build.add_argument("--min-count", metavar="N", type=int, default=11, help="fewest uses of a phrase (default: 11)")
    build.add_argument("--max-size", metavar="N", type=int, default=400_000, help="most phrases (default: 400000)")
    build.add_argument(
        "--rank-by", choices=("frequency", "pmi"), default="frequency", help="which to keep (default: frequency)"
    )
    build.add_argument(
        "--memory-limit", metavar="SIZE", type=_size, default="1.5GB", help="spill to disk beyond it (default: 1.5GB)"
    )
    build.add_argument(
        "--extend", metavar="FILE", help="add up to --max-size new phrases to this dictionary, or to `english`"
    )
    build.add_argument("--source", metavar="TEXT", help="credit for the corpus, saved in the dictionary")
    build.add_argument("--license", metavar="TEXT", default="", help="the corpus's terms, saved in the dictionary")
    add_reading_flags(build, labels=False, hub=False)
    hub = build.add_argument_group("Hub data sets")
    hub.add_argument("--dataset", metavar="NAME", help="a data set to count, instead of files or as well")
    hub.add_argument("--config", metavar="NAME", help="its configuration")
    hub.add_argument("--split", metavar="NAME", default="train", help="its split (default: train)")
    build.set_defaults(handler=_build)

    summary = "Check a dictionary and describe it."
    info = add_command(actions, "info", summary)
    info.add_argument("file", metavar="FILE", nargs="?", help="a dictionary or a phrase list (default: English)")
    info.set_defaults(handler=_info)


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", text.upper())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1500MB or 4GB")
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** (2 + "MGT".index(unit)))


def _build(args: argparse.Namespace) -> None:
    if not args.corpus and not args.dataset:
        raise UsageError("Name a corpus: text files, data files, folders, or --dataset NAME.")
    if args.extend and args.rank_by != "frequency":
        raise UsageError("--extend adds the most frequent phrases, so it does not go with --rank-by pmi.")
    from lasa_hf import PhraseDictionary
    from lasa_hf.data.corpora import open_texts, sort_corpus
    from lasa_hf.data.options import ReadOptions
    from lasa_hf.phrases import build_dictionary, english_dictionary
    from lasa_hf.phrases.corpus import stream_dataset

    output: Any = guarded_output(args)
    options = ReadOptions(**reading_options(args) | {"config": None})
    files, data_files = sort_corpus(args.corpus, options)
    base = PhraseDictionary()
    if args.extend:
        base = english_dictionary() if args.extend == "english" else PhraseDictionary.load(args.extend)
    streams = [stream_dataset(args.dataset, args.config, args.split, args.text or "text")] if args.dataset else []
    for path in data_files:
        reading, texts = open_texts(path, options)
        print(f"Read {printable(reading)}", file=sys.stderr)
        streams.append(texts)
    dictionary: Any = build_dictionary(
        files,
        texts=chain(*streams),
        encoding=options.encoding,
        min_count=args.min_count,
        # The most frequent may all be in the base already.
        max_size=args.max_size + len(base) * (args.max_size > 0),
        rank_by=args.rank_by,
        memory_limit=args.memory_limit,
        source=args.source or args.dataset or "",
        license=args.license,
        show_progress=True,
    )
    if not dictionary:
        raise UsageError(f"No phrase occurs {args.min_count} times or more. Lower --min-count, or add text.")
    if args.extend:
        from lasa_hf.train.dictionaries import merged

        dictionary = merged(base, dictionary, args.max_size)
        print(f"Added {len(dictionary) - len(base):,} new phrases.", file=sys.stderr)
    with TemporaryDirectory() as folder:
        dictionary.save(saved := Path(folder, args.output.name))
        output.write(saved.read_bytes())
    print(f"Saved {len(dictionary):,} phrases in {printable(str(args.output))}.", file=sys.stderr)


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
    print(table_text([(f"{name}:", value) for name, value in facts.items() if value], "<<"))

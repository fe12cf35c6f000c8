"""`lasa compare`."""

import argparse
import re
import textwrap
from pathlib import Path
from typing import Any

from .commands import add_command, add_terms_flag
from .reading import add_training_data, load_training_data
from .recipe import add_fit_flags, fit_options, setting, training_arguments
from .reporting import print_table, reporting, utf8_output

_EXAMPLES = """examples:
  lasa compare tickets.csv --model sentence-transformers/all-MiniLM-L6-v2
  lasa compare tickets.csv --model google-bert/bert-base-uncased --freeze-encoder --shots 16 --seeds 5 --output few
  lasa compare tickets.csv --model google-bert/bert-base-uncased --arms plain lasa random small:dictionary_size=20000
  lasa compare notes.jsonl --model sentence-transformers/all-MiniLM-L6-v2 --terms drugs.tsv

arms:
  plain, lasa, no-segmentation, random, nltk, cnn-aligned, cnn-max, attention-max, attention-attention, no-first-token,
  or NAME:SETTING=VALUE,... with model, revision, plain, dictionary, dictionary_size, segmenter, head_type,
  use_first_token, max_spans and max_span_length"""


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = add_command(commands, "compare", "Find out whether LaSA helps on your data.", _EXAMPLES)
    parser.add_argument("--model", metavar="NAME", required=True, help="a plain encoder: a Hub name or a folder")
    parser.add_argument("--output", metavar="DIR", help="keeps the runs, for a restart (default: comparison-DATA)")
    parser.add_argument(
        "--arms",
        metavar="ARM",
        nargs="+",
        type=_arm,
        default=["plain", "no-segmentation", "lasa"],
        help="the first is the baseline (default: plain no-segmentation lasa)",
    )
    parser.add_argument("--seeds", metavar="N", type=int, default=3, help="runs of each arm (default: 3)")
    parser.add_argument("--metric", metavar="NAME", help="what to compare (default: the task's main metric)")
    add_terms_flag(parser, "to test, with the arms no-list, list-alone, rules-first and with-list")
    add_training_data(parser)
    add_fit_flags(parser, "training, the same for every arm (defaults as for `lasa train`)")
    parser.set_defaults(handler=_compare)


def _arm(text: str) -> dict[str, Any]:
    name, _, settings = text.partition(":")
    return {**dict(map(setting, filter(None, re.split(r",(?=[\w-]+=)", settings)))), "name": name}


def _compare(args: argparse.Namespace) -> None:
    arguments = training_arguments(args)
    from lasa_hf.data.writing import to_json
    from lasa_hf.quality.comparing.wording import arm_table, difference_table
    from lasa_hf.train.arguments import check_arguments
    from lasa_hf.workflows import compare

    check_arguments(arguments)
    with reporting():
        data = load_training_data(args, arguments.get("seed", 42))
        report = compare(
            data,
            args.model,
            args.output or f"comparison-{Path(args.data).absolute().name.partition('.')[0]}",
            arms=tuple(args.arms),
            seeds=args.seeds,
            metric=args.metric,
            **fit_options(args),
            **arguments,
        )
    with utf8_output() as stream:
        if not stream.isatty():
            print(to_json(report))
            return
        for table in (arm_table(report), difference_table(report)):
            print_table(table)
            print()
        print(textwrap.fill(report["verdict"], 100))

"""Tokenizing, and loading the dictionary."""

import argparse
import lzma
import time
from collections.abc import Callable
from typing import Any

from transformers import AutoTokenizer

from lasa_hf import LaSATokenizer, PhraseDictionary, TermList
from lasa_hf.phrases.dictionary import ENGLISH_PATH

from ..term_lists import read_sentences
from .builder import corpus_parts
from .timing import interleave, read_glue, report

# What `datasets.map(batched=True)` hands over.
MAP_BATCH_SIZE = 1000


def _call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[int], object]:
    return lambda _: function(*arguments, **options)


def _map(tokenizer: Any, columns: list[list[str]], **options: Any) -> None:
    for start in range(0, len(columns[0]), MAP_BATCH_SIZE):
        tokenizer(*(texts[start : start + MAP_BATCH_SIZE] for texts in columns), **options)


def _each(tokenizer: Any, columns: list[list[str]]) -> None:
    for texts in zip(*columns, strict=True):
        tokenizer(*texts)


def tokenizer(args: argparse.Namespace) -> None:
    """The term list is CoNLL-2003's entities."""
    tokenizers = {
        "stock": AutoTokenizer.from_pretrained(args.encoder),
        "LaSA": LaSATokenizer.from_encoder_pretrained(args.encoder),
        "LaSA with a term list": LaSATokenizer.from_encoder_pretrained(
            args.encoder, terms=TermList(read_sentences()[1])
        ),
    }
    tasks = {task: read_glue(task)[0] for task in ("cola", "mrpc")}
    options = {"truncation": True, "max_length": 128}
    # Not with the list: both LaSA tokenizers share a dictionary, whose index only the first would build.
    first_passes = {name: _call(_map, tokenizers[name], tasks["cola"], **options) for name in ("stock", "LaSA")}
    report("Tokenizing cola for the first time", interleave(first_passes, 1, warm_up=0, clock=args.clock))
    for task, columns in tasks.items():
        for padding in (False, "max_length"):
            arms = {name: _call(_map, each, columns, padding=padding, **options) for name, each in tokenizers.items()}
            title = f"Tokenizing {task}, {'padded to 128' if padding else 'unpadded'}"
            report(title, interleave(arms, args.rounds, clock=args.clock))
    arms = {name: _call(_each, each, [tasks["cola"][0][:500]]) for name, each in tokenizers.items()}
    report("One sentence of cola a call", interleave(arms, args.rounds, clock=args.clock), "ms", scale=1000 / 500)


def long_texts(args: argparse.Namespace) -> None:
    lasa = LaSATokenizer.from_encoder_pretrained(args.encoder)
    both = {"stock": AutoTokenizer.from_pretrained(args.encoder), "LaSA": lasa}
    report("Loading the default dictionary", interleave({"LaSA": _call(PhraseDictionary.load, ENGLISH_PATH)}, 9))

    with lzma.open(corpus_parts()[0], "rt", encoding="utf-8") as file:
        text = file.read(10_000_000)
    arms = {name: _call(each, text, truncation=True, max_length=128) for name, each in both.items()}
    report("10 MB of text truncated to 128 pieces", interleave(arms, 3, warm_up=0))

    options = {"truncation": True, "max_length": 128, "stride": 32, "return_overflowing_tokens": True}
    for title, sample in (("Overflow windows", text[:100_000]), ("A run of spaces", " " * 100_000)):
        arms = {
            f"{copies * len(sample):,} characters": _call(lasa, f"a{sample * copies}a", **options)
            for copies in (1, 10)
        }
        report(title, interleave(arms, args.rounds))


def marks(args: argparse.Namespace) -> None:
    """Combining marks in the order that is slowest to normalise."""
    tokenizer = LaSATokenizer.from_encoder_pretrained(args.encoder)
    seconds = {}
    for count in (4_000, 40_000, 400_000):
        start = time.process_time()
        tokenizer("a" + "\u0301\u0316" * (count // 2), verbose=False)
        seconds[f"{count:,} marks"] = time.process_time() - start
    report("Tokenizing a letter with many combining marks, CPU time", seconds)

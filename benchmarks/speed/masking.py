"""Span masking, beside the stock collator's whole-word masking."""

import argparse
import lzma
from collections.abc import Callable
from typing import Any

from transformers import AutoTokenizer, DataCollatorForLanguageModeling

from lasa_hf import DataCollatorForSpanMasking

from .builder import corpus_parts
from .timing import interleave, report

BATCH_SIZE = 32
ROWS = 20 * BATCH_SIZE


def _collate(collator: Callable[[list[Any]], Any], rows: list[Any]) -> Callable[[int], object]:
    return lambda _: [collator(rows[start : start + BATCH_SIZE]) for start in range(0, len(rows), BATCH_SIZE)]


def masking(args: argparse.Namespace) -> None:
    tokenizer = AutoTokenizer.from_pretrained(args.encoder)
    with lzma.open(corpus_parts()[0], "rt", encoding="utf-8") as file:
        texts = [file.read(4000) for _ in range(ROWS)]
    for length in (32, 512):
        options = {"truncation": True, "max_length": length}
        rows = [dict(tokenizer(text, **options)) for text in texts]
        # The stock collator finds words by their offsets, and is quickest when told the special tokens.
        options |= {"return_offsets_mapping": True, "return_special_tokens_mask": True}
        stock_rows = [dict(tokenizer(text, **options)) for text in texts]
        stock = DataCollatorForLanguageModeling(
            tokenizer, whole_word_mask=True, mask_replace_prob=1.0, random_replace_prob=0.0
        )
        arms = {
            "stock, whole words": _collate(stock, stock_rows),
            "geometric spans": _collate(DataCollatorForSpanMasking(tokenizer), rows),
            "phrases": _collate(DataCollatorForSpanMasking(tokenizer, masking="phrases"), rows),
        }
        pieces = sum(len(row["input_ids"]) for row in rows)
        speeds = {name: pieces / seconds for name, seconds in interleave(arms, 3 * args.rounds).items()}
        report(f"Masking rows of {length} pieces, in millions of pieces a second", speeds, "M/s", scale=1e-6)

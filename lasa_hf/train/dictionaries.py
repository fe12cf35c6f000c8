"""Fitting a dictionary to a domain, and measuring how well it fits."""

import heapq
from collections.abc import Iterable, Iterator

from datasets import Dataset

from ..core.dictionary_lasa import PhraseDictionary
from ..core.segmenters_lasa import span_texts
from ..core.words_lasa import LINE_END, NOT_A_WORD, lookup_key, split_tokens
from ..data.rows import text_columns
from ..phrases import build_dictionary
from ..tasks.encoding import joined

# Well under what a dictionary covers of its own language, and over the names that it finds in another.
LOW_COVERAGE = 0.05

_COVERAGE_ROWS = 5000
_LEAST_USES = 3


def texts_of(examples: Dataset) -> Iterator[str]:
    for batch in examples.iter(1000):
        for column in text_columns(batch):
            yield from map(joined, column)


def coverage(dictionary: PhraseDictionary, examples: Dataset) -> float:
    """The share of words that are inside a phrase, in rows spread evenly over the data."""
    sample = examples.select(range(0, len(examples), -(-len(examples) // _COVERAGE_ROWS)))
    words = covered = 0
    for text in texts_of(sample):
        for span in span_texts(text, dictionary):
            length = sum(lookup_key(token) not in (NOT_A_WORD, LINE_END) for token in split_tokens(span))
            words += length
            covered += length if length > 1 else 0
    return covered / max(1, words)


def merged(base: PhraseDictionary, addition: PhraseDictionary, most_new: int) -> PhraseDictionary:
    """`base` and the most frequent of the phrases that it lacks, crediting both."""
    counts = dict(base.items())
    new = heapq.nsmallest(most_new, ((-count, phrase) for phrase, count in addition.items() if phrase not in counts))
    if not new:
        return base
    counts |= {phrase: -count for count, phrase in new}
    source = "; ".join(dict.fromkeys(filter(None, (base.source, addition.source))))
    license = "; ".join(dict.fromkeys(filter(None, (base.license, addition.license))))
    return base._from_keys(counts, source, license)


def extended(base: PhraseDictionary, texts: Iterable[str], most_new: int, name: str) -> PhraseDictionary:
    counted = build_dictionary(
        texts=texts,
        min_count=_LEAST_USES,
        max_size=len(base) + most_new,
        source=f"phrases from {name}",
        license=f"the added phrases come under the terms of {name}",
    )
    return merged(base, counted, most_new)

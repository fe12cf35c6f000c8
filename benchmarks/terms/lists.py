"""The corpora's term lists, sound and spoiled."""

import os
import random
from pathlib import Path

from lasa_hf import TermList

from ..entities.corpora import Corpus, with_offsets

SENTENCES_FOR_A_LIST = 3000
JUNK_WORDS = 600


def sound_list(corpus: Corpus, seed: int) -> TermList:
    """BC5CDR's own, or the entities of other sentences than those that this seed trains on."""
    if corpus.folder == "bc5cdr":
        return TermList.load(Path(os.environ["LASA_DATA_DIR"], "bc5cdr", "terms.tsv"))
    learned = {tuple(row["tokens"]) for row in corpus.training(seed)}
    others = [row for row in corpus.every_training_row() if tuple(row["tokens"]) not in learned]
    rows = with_offsets(random.Random(seed).sample(others, SENTENCES_FOR_A_LIST))
    return TermList(
        (row["text"][each["start"] : each["end"]], each["label"]) for row in rows for each in row["entities"]
    )


def spoiled_lists(corpus: Corpus, seed: int) -> dict[str, TermList]:
    generator, sound = random.Random(seed), sound_list(corpus, seed)
    terms, types = zip(*sound.items(), strict=True)
    sentences = generator.sample(corpus.every_training_row(), 1000)
    words = sorted({word for row in sentences for word in row["tokens"] if word.isalpha()})
    useless = TermList({word: generator.choice(types) for word in generator.sample(words, JUNK_WORDS)})
    shuffled = TermList(zip(terms, generator.sample(types, len(types)), strict=True))
    return {"noisy": sound | useless, "shuffled": shuffled, "useless": useless}

"""NLTK's pre-trained chunker."""

import importlib
from functools import cache
from typing import Any

from .errors_lasa import MissingExtraError
from .requirements_lasa import install_command

_DATA = "averaged_perceptron_tagger_eng maxent_ne_chunker_tab words"


@cache
def load_chunker() -> tuple[Any, Any]:
    """The part-of-speech tagger and the chunker."""
    # By name, because Transformers demands every package that a checkpoint's code imports.
    try:
        nltk = importlib.import_module("nltk")
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"The NLTK segmenter needs nltk. Run: {install_command('nltk', 'nltk')}") from error
    try:
        tagger, chunker = nltk.tag.PerceptronTagger(), nltk.chunk.ne_chunker()
        chunker.parse([("It", "PRP")])  # It reads its word list on first use.
    except LookupError as error:
        raise MissingExtraError(
            f"The NLTK segmenter needs its models. Run: python -m nltk.downloader {_DATA}"
        ) from error
    return tagger, chunker


def chunk_lengths(words: list[str]) -> list[int]:
    """How many words each chunk of a sentence has."""
    tagger, chunker = load_chunker()
    return [1 if isinstance(node, tuple) else len(node) for node in chunker.parse(tagger.tag(words))]

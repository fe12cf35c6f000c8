"""The default dictionary."""

from functools import cache
from pathlib import Path

from ..core.dictionary_lasa import PhraseDictionary

ENGLISH_PATH = Path(__file__).with_name("english.lasa.gz")


@cache
def english_dictionary() -> PhraseDictionary:
    """The 400,000 most frequent phrases in a 32M-word sample of English Wikipedia (CC BY-SA 3.0)."""
    return PhraseDictionary.load(ENGLISH_PATH)

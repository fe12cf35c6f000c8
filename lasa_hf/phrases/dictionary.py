"""`lasa_hf.PhraseDictionary`, and the default one."""

from functools import cache
from pathlib import Path

from ..common.decoding import decode
from ..core import dictionary_lasa

ENGLISH_PATH = Path(__file__).with_name("english.lasa.gz")


class PhraseDictionary(dictionary_lasa.PhraseDictionary):
    # A checkpoint's own code reads UTF-8 alone, since Transformers brings nothing that detects an encoding.
    __doc__ = dictionary_lasa.PhraseDictionary.__doc__
    _decode_list = staticmethod(decode)


to_dictionary = PhraseDictionary.of


@cache
def english_dictionary() -> PhraseDictionary:
    """The 400,000 most frequent phrases in a 32M-word sample of English Wikipedia (CC BY-SA 3.0)."""
    return PhraseDictionary.load(ENGLISH_PATH)

"""`lasa_hf.LaSATokenizer`: the tokenizer that a checkpoint holds, with what only the installed package can give it."""

from .core import tokenization_lasa
from .phrases.dictionary import PhraseDictionary, english_dictionary
from .terms.term_list import TermList


class LaSATokenizer(tokenization_lasa.LaSATokenizer):
    __doc__ = tokenization_lasa.LaSATokenizer.__doc__
    _dictionary_class = PhraseDictionary
    _terms_class = TermList
    _default_dictionary = staticmethod(english_dictionary)

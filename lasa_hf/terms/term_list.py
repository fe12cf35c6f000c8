"""`lasa_hf.TermList`: the list that a checkpoint holds, with the reading and writing of users' files."""

from ..core import term_list_lasa
from ..data.term_files.files import read_terms
from ..data.writing import table_bytes


class TermList(term_list_lasa.TermList):
    __doc__ = term_list_lasa.TermList.__doc__
    _read = staticmethod(read_terms)

    def _table(self, suffix: str) -> bytes:
        return table_bytes(self.items(), suffix)

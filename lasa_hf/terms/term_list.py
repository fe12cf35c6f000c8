"""`lasa_hf.TermList`: the list that a checkpoint holds, with the reading and writing of users' files."""

from ..core import term_list_lasa
from ..data.term_files.files import read_terms
from ..data.writing import table_bytes


class TermList(term_list_lasa.TermList):
    __doc__ = term_list_lasa.TermList.__doc__
    _read = staticmethod(read_terms)

    def _table(self, suffix: str) -> bytes:
        if not self.has_ids:
            return table_bytes(self.items(), suffix)
        terms, linked = set(self.items()), {link[:2] for link in self.links()}
        rows = [(*link, "" if link[:2] in terms else "yes") for link in self.links()]
        rows += [(*term, "", "") for term in self.items() if term not in linked]
        width = 3 if linked <= terms else 4
        return table_bytes((row[:width] for row in rows), suffix, ("term", "type", "id", "link_only")[:width])

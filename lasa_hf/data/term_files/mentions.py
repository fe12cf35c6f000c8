"""Labelled mentions as names of their ids. They are not terms: a model would trust a list of its own rows too much."""

from collections import Counter
from collections.abc import Iterable

from ...common.input_file import InputFile
from ...core.errors_lasa import LaSAError
from ...core.term_search_lasa import term_key
from ..options import ReadOptions
from ..rows import Example
from .tables import Record, Records


def mention_records(examples: Iterable[Example]) -> list[Record]:
    """Each mention once, with the id that it has most often."""
    votes: Counter[tuple[str, str, str]] = Counter()
    firsts: dict[tuple[str, str, str], Record] = {}
    for example in examples:
        for entity in (each for each in example["label"] if each.get("id")):
            written = example["text"][entity["start"] : entity["end"]]
            votes[vote := (term_key(written), entity["label"], entity["id"])] += 1
            firsts.setdefault(vote, Record(example["place"], written, *vote[1:], link_only=True))
    winners = {vote[:2]: vote for vote, _ in reversed(votes.most_common()) if vote[0]}
    return [firsts[vote] for vote, _ in votes.most_common() if winners.get(vote[:2]) == vote]


def read_mentions(file: InputFile) -> Records:
    # Reading any other list does not have to wait for these.
    from ..dialects import in_plain_terms
    from ..examples import stream_examples
    from ..formats import read_table
    from ..formats.base import Request

    request = Request(options := ReadOptions(task="entities"), None, True)
    rows = list((table := in_plain_terms(read_table(file, request), request)).rows())
    if not (records := mention_records(stream_examples(table, rows, rows, options)[1])):
        raise LaSAError(f"{file.name} holds labelled texts, which serve as a term list only if entities have an 'id'.")
    return iter(records)

"""Cutting text into spans."""

from itertools import accumulate

from .dictionary_lasa import PhraseDictionary
from .words_lasa import lookup_key, skip_blank, split_tokens

# No word or phrase crosses either of these, so reading can begin after one.
_BARRIERS = ("\n", ", ")


def span_ends(text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
    """The end offsets of the whole text's spans, at least of those that meet `text[start:stop]`.

    Only as much is read as decides them, so a long text that gets truncated costs little.
    """
    origin = max(0, *(text.rfind(barrier, 0, start) for barrier in _BARRIERS)) if start else 0
    if origin and skip_blank(text, origin) == len(text):
        origin = 0  # Trailing blanks join the span before them.
    if stop is not None:
        stop = skip_blank(text, stop)  # Other blanks join the span after them.
    tokens = split_tokens(text, origin, stop, lookahead=dictionary.max_words)
    token_ends = list(accumulate(map(len, tokens), initial=origin))[1:]
    return dictionary._trie.span_ends(list(map(lookup_key, tokens)), token_ends)


def span_texts(text: str, dictionary: PhraseDictionary) -> list[str]:
    ends = span_ends(text, dictionary)
    return [text[skip_blank(text, start) : end] for start, end in zip([0, *ends], ends, strict=False)]

"""Unicode normalisation in time that grows with the text, and no faster."""

import unicodedata
from itertools import groupby
from typing import Literal

import regex

# The half-width voicing marks are letters that decompose into marks.
_MANY_MARKS = regex.compile(r"[\p{M}ﾞﾟ]{32,}")


def normalize(form: Literal["NFC", "NFKC", "NFD", "NFKD"], text: str) -> str:
    """What `unicodedata.normalize` gives. That orders combining marks by insertion, so long runs are sorted first."""

    def in_order(run: regex.Match[str]) -> str:
        marks = "".join(unicodedata.normalize("NFKD" if "K" in form else "NFD", mark) for mark in run.group())
        stretches = groupby(marks, key=lambda mark: unicodedata.combining(mark) > 0)
        return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)

    return unicodedata.normalize(form, text if len(text) < 32 or text.isascii() else _MANY_MARKS.sub(in_order, text))

"""Splitting text into words and normalising them, alike for counting phrases and for matching them.

The results are part of the saved formats: a change to them needs a new format version.
"""

import re
import unicodedata
from itertools import accumulate, groupby
from typing import Literal

import regex

from .ngram_index_lasa import BulkReader, Reading

# The half-width voicing marks are letters that decompose into marks.
_MANY_MARKS = regex.compile(r"[\p{M}ﾞﾟ]{32,}")


def normalize(form: Literal["NFC", "NFKC", "NFD", "NFKD"], text: str) -> str:
    """What `unicodedata.normalize` gives. That orders combining marks by insertion, so long runs are sorted first."""

    def in_order(run: regex.Match[str]) -> str:
        marks = "".join(unicodedata.normalize("NFKD" if "K" in form else "NFD", mark) for mark in run.group())
        stretches = groupby(marks, key=lambda mark: unicodedata.combining(mark) > 0)
        return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)

    return unicodedata.normalize(form, text if len(text) < 32 or text.isascii() else _MANY_MARKS.sub(in_order, text))


SURROGATE = re.compile("[\ud800-\udfff]")
LINE_END = "\n"
NOT_A_WORD = ""

_LINE_ENDS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_INVISIBLE = r"\p{Cf}\p{Variation_Selector}"
_GAP = rf"[[\s\p{{Cc}}{_INVISIBLE}]--[{_LINE_ENDS}]]"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ"
_START = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]]"
_INSIDE = rf"[[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}_]--[{_UNSPACED}]]"
_RUN = rf"{_START}{_INSIDE}*+"

_JOINER = r"""(?:
    [-‐‑'’.&@⁄]
  | (?<=\d) [,:] (?=\d)
  | \+ (?=[\w.+\-]{1,64}@\w)     # name+tag@example.org
  | [ ]@[-,.]@[ ]                # WikiText
)"""
_CLITIC = r"(?: [nN]['’][tT] | ['’] (?: [sStTmMdD] | re|RE | ve|VE | ll|LL ) )"
_DETACHED_CLITIC = rf"[ ] {_CLITIC} (?! {_START} | ['’] )"
_INITIALISM = rf"\p{{L}}{{1,2}} (?: \.\p{{L}} ){{1,8}} \. (?!{_START})"
_URL_STOP = r"[.:;,!?']"  # inside an address, but the sentence's when it comes last
_IN_URL = rf"(?: {_URL_STOP}*+ (?: {_INSIDE} | [-/~%&=+*$@\#] ) )"
_URL = rf"(?: [A-Za-z]{{2,8}}:// | [wW]{{3}}\. ) (?: {_IN_URL} | \({_IN_URL}*+\) )++"
_WORD = rf"""(?:
    {_URL}
  | (?: {_INITIALISM} | [@\#]? {_RUN} ) (?: {_JOINER}{_RUN} | {_DETACHED_CLITIC} )*+
  | [[{_UNSPACED}]&&[\p{{L}}\p{{N}}]] [\p{{M}}ﾞﾟ]*+
)"""
_ATTACHED = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]*+"
_SYMBOL = rf"(?: \p{{Regional_Indicator}}{{2}} | . {_ATTACHED} (?: \u200d\p{{Extended_Pictographic}}{_ATTACHED} )*+ )"
# Most words are ASCII letters before a space and another word; this gives them the same result sooner.
_PLAIN_WORD = r"[A-Za-z]++ (?= [ ][A-MO-Za-mo-z0-9] )"

_FLAGS = regex.VERSION1 | regex.VERBOSE | regex.DOTALL
# \G keeps a long run of trailing spaces from being scanned again from each of its positions.
_TOKEN = regex.compile(rf"\G {_GAP}*+ (?: {_PLAIN_WORD} | {_WORD} | [{_LINE_ENDS}] | {_SYMBOL} )", _FLAGS)
_WHOLE_WORD = regex.compile(_WORD, _FLAGS)
_LEADING_GAP = regex.compile(rf"{_GAP}*+", _FLAGS)
_LEADING_BLANK = regex.compile(rf"[{_GAP}{_LINE_ENDS}]*+", _FLAGS)
_ONE_LINE_END = regex.compile(rf"[{_LINE_ENDS}]", _FLAGS)
_DROPPED_FROM_KEYS = regex.compile(rf"[ {_INVISIBLE}]+")
_WIKITEXT_JOINER = regex.compile(r" @([-,.])@ ")
_KEY_SPELLING = str.maketrans("’‐", "'-")

# `_TOKEN` for ASCII text, in the standard library's engine, which is three times as fast. A test keeps them equal.
_ASCII_GAP = "".join(map(chr, [*range(0x0A), *range(0x0E, 0x1C), 0x1F, 0x20, 0x7F]))
_ASCII_IN_URL = rf"(?: {_URL_STOP}*+ [-\w/~%&=+*$@\#] )"
_ASCII_TOKEN = re.compile(
    rf"""[{_ASCII_GAP}]*+ (?:
        {_PLAIN_WORD}
      | (?: [A-Za-z]{{2,8}}:// | [wW]{{3}}\. ) (?: {_ASCII_IN_URL} | \({_ASCII_IN_URL}*+\) )++
      | (?: [A-Za-z]{{1,2}} (?: \.[A-Za-z] ){{1,8}} \. (?!\w) | [@\#]? \w++ )
        (?: {_JOINER}\w++ | [ ] {_CLITIC} (?! [\w'] ) )*+
      | .
    )""",
    re.ASCII | re.VERBOSE | re.DOTALL,
)


def split_tokens(text: str, start: int = 0, stop: int | None = None, lookahead: int = 0) -> list[str]:
    """Cut `text[start:]` into words, symbols and line ends, each with the blank before it.

    With `stop`, reading ends `lookahead` tokens after the one that reaches that offset.
    """
    if stop is None or stop >= len(text):
        if text.isascii():
            return _ASCII_TOKEN.findall(text, start, len(text.rstrip(_ASCII_GAP)))
        return _TOKEN.findall(text, start)
    tokens = []
    for match in _TOKEN.finditer(text, start):
        tokens.append(match.group())
        if match.end() > stop:
            if lookahead == 0:
                break
            lookahead -= 1
    return tokens


def skip_blank(text: str, start: int) -> int:
    """The offset of the first visible character from `start` on."""
    return _LEADING_BLANK.match(text, start).end()


def _normalise(word: str) -> str:
    word = _DROPPED_FROM_KEYS.sub("", _WIKITEXT_JOINER.sub(r"\1", word))
    return normalize("NFKC", normalize("NFKC", word).casefold()).translate(_KEY_SPELLING)


def compute_key(token: str) -> str:
    """A token's look-up key: the normalised word, `LINE_END`, or `NOT_A_WORD` for punctuation, symbols and emoji."""
    word = token.lstrip(" ")
    if word.isascii() and word.isalnum():
        return word.lower()
    word = word[_LEADING_GAP.match(word).end() :]
    if not _WHOLE_WORD.fullmatch(word):
        return LINE_END if _ONE_LINE_END.match(word) else NOT_A_WORD
    key = _normalise(word)
    # A key has to read back as itself, or a dictionary's own phrases would not load: "⑴" normalises to "(1)".
    return key if key == word or (_WHOLE_WORD.fullmatch(key) and _normalise(key) == key) else NOT_A_WORD


class _KeyCache(dict[str, str]):
    """Keys of recent short tokens; unlike `lru_cache`, it never holds on to a huge one."""

    def __missing__(self, token: str) -> str:
        key = compute_key(token)
        if len(token) <= 32:
            if len(self) >= 100_000:
                self.clear()
            self[token] = key
        return key


lookup_key = _KeyCache().__getitem__


def _read_chunk(chunk: str) -> Reading:
    tokens = split_tokens(chunk)
    bounds = list(accumulate(map(len, tokens), initial=0))
    return bounds[:-1], bounds[1:], list(map(lookup_key, tokens))


# Only a detached clitic and WikiText's joiners take a space into a word.
TOKEN_READER = BulkReader(re.compile(r" (?![nN]?+['’@])(?<!@ )").split, _read_chunk)

"""What a term's units alone do not tell: where a word goes on past them, and which spaces part them for good."""

import re

import regex

_FLAGS = regex.VERSION1 | regex.VERBOSE

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹①-⑳ᵃᵇᶜᵈᵉ"
FOOTNOTE = regex.compile(
    rf"""(?<= [\p{{L}}\p{{Nd}}\p{{M}}\p{{P}}] ) (?<! [{_RAISED}] | \b10 )
         (?! (?<= (?<!\p{{L}}) (?: \p{{Ll}} | R | [cdkmnµμ]m | ft | in ) ) [²³] )   # a power, as in "cm²"
         [{_RAISED}]++ (?: ⁻[{_RAISED}]++ )*+ (?! [\w⁺⁻] )                          # not "Ca²⁺" or "[³H]" """,
    _FLAGS,
)
_LINE_END = r"[ \t]{0,80} (?: \r\n? | \n ) [ \t]{0,80}"
_BROKEN_WORD = regex.compile(rf"[-‐\xad] (?<= [\p{{L}}\p{{M}}]. ) {_LINE_END} (?= \p{{L}} )", _FLAGS)
# The standard library's engine rules most texts out much sooner.
_may_have_footnote = re.compile(f"[{_RAISED}]").search


def without_footnotes(text: str, filler: str = " ") -> str:
    """The text at the same offsets."""
    is_plain = text.isascii() or not _may_have_footnote(text)
    return text if is_plain else FOOTNOTE.sub(lambda mark: filler * len(mark[0]), text)


def mended(text: str) -> str:
    """The text at the same offsets, with its footnote marks and the breaks of its hyphenated words made invisible."""
    if "\n" in text or "\r" in text:
        text = _BROKEN_WORD.sub(lambda gap: "\xad" * len(gap[0]), text)
    return without_footnotes(text, "\xad")


_APOSTROPHE = "['’ʼ`´]"
_CLITIC = r"(?: [stmd] | re | ve | ll ) \b"
_KATAKANA = r"\p{Katakana}ーｰﾞﾟ\u3099\u309a"
# Not the digits of a name, as in "BRCA1,2".
_NUMBER = r"(?<! [\d\p{Latin}] ) \d{1,3}"
# No match starts or ends at these places.
_WITHIN_WORD = rf"""
    (?<= \d ) \. \d | (?<= \d \. ) \d
  | (?<= {_NUMBER} ) [,:] \d | (?<= {_NUMBER} [,:] ) \d
  | (?<= \b\p{{L}} ) \. \p{{L}}\b | (?<= \b\p{{L}} \. ) \p{{L}}\b                          # U.S.A.
  | (?<= \b\p{{L}}{{1,2}} ) & (?: amp; )?+ (?! (?: lt | gt ) ; ) \p{{L}}{{1,2}}\b          # R&D
  | (?<= \b\p{{L}}{{1,2}} & (?: amp; )? ) \p{{L}}{{1,2}}\b
  | (?<= [{_KATAKANA}] ) [{_KATAKANA}]
"""
_NO_START = regex.compile(
    rf"""{_WITHIN_WORD}
  | (?<= \p{{L}} {_APOSTROPHE} ) (?i: {_CLITIC} ) | (?<= \bO {_APOSTROPHE} ) \p{{Lu}}
  | (?<= (?<!\S) \. ) \w                                                                  # .NET
  | (?<= \p{{L}} \xad {_LINE_END} ) \p{{L}}
  | (?<= \p{{Hangul}} ) [\p{{L}}\p{{Nd}}] | (?<= [\p{{L}}\p{{Nd}}] ) \p{{Hangul}}""",
    _FLAGS,
)
# Korean writes these onto a noun. Some follow only a consonant, and some only a vowel.
_PARTICLE = r"""(?:
    (?<! \p{Hangul_Syllable_Type=LV} ) (?: [은을과] | 으로[서써]?
      | 이 (?: [나다라란랑며고야든] | 라[고는면] | 지만 | 에요 | 었\w+ )? )
  | (?<! \p{Hangul_Syllable_Type=LVT} ) (?: [는가를와나다라란랑며야든] | 라[고는면] | 지만 | 예요 | 였\w+ )
  | [의에도만로들뿐님씨께인엔] | 에[서게] | 로[서써] | 게서 | 께서 | 한테서? | 부터 | 까지
  | 보다 | 처럼 | 만큼 | 마다 | 조차 | 마저 | 밖에 | 대로 | 하고 | 같이 | 입니[다까] | 인[데가지]
)"""
_NO_END = regex.compile(
    rf"""{_WITHIN_WORD}
  | (?<= [nN] ) {_APOSTROPHE} [tT]\b | (?<= \bO ) {_APOSTROPHE} \p{{Lu}}
  | (?<= \b (?: I | [Ii]t | [Ss]?[Hh]e | [Ww]e | [Yy]ou | [Ww]h(?:o|at) | [Ll]et | [Tt]h(?:ey|at|ere) ) )
    {_APOSTROPHE} {_CLITIC}
  | (?<= \p{{L}} ) \+\+ | (?<= \p{{L}} \+ ) \+ | (?<= \b\p{{L}} ) \# (?!\w)                # C++ and C#
  | (?<= \b\p{{L}} [ ] \# ) \w                                                            # not C# in "C #1"
  | \xad {_LINE_END} \p{{L}}
  | (?<= \p{{Hangul}} ) [[\p{{L}}\p{{Nd}}]--\p{{Hangul}}]
  | (?<= [\p{{L}}\p{{Nd}}] ) (?= \p{{Hangul}} ) (?! {_PARTICLE}{{1,4}} (?! \p{{Hangul}} ) )""",
    _FLAGS,
)


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether a range begins and ends where words do. A possessive or a Korean particle may follow it."""
    # Most matches stand between spaces.
    if text[start - 1 : start] != " " and _NO_START.match(text, start):
        return False
    return text[end : end + 1] == " " or not _NO_END.match(text, end)


SPACES = re.compile(r"\s+")
# A text has such a space within a term only if the list has it too. Others are those of tokenised or wrapped text.
PARTING_SPACE = regex.compile(
    r"""(?<= ^[.\#@] | \w{3} (?<! Mrs | Prof ) [.!?] ) \s   # a sentence's end
      | [^\S\n]*+ \n \s*+ [^\w\s] | (?<= [^\w\s\-‐/,(] ) [^\S\n]*+ \n   # a line's end beside a sign
      | (?<= \p{Hangul} ) [^\S\n]++ \p{Hangul}""",
    _FLAGS,
)

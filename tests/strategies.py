"""Text for property tests: few words, so that phrases occur, and many of the things that trip splitters."""

from hypothesis import strategies as st

from lasa_hf import PhraseDictionary

_WORDS = ["a", "b", "New", "york", "do", "it", "U.S.", "1,000", "東", "京", "Sa\u0303o", "x-y"]
_ODDITIES = [
    "n't",
    "'s",
    "'",
    "@-@",
    "@",
    ".",
    ",",
    "-",
    "(",
    '"',
    "www",
    "🙂",
    "\u200b",
    "\u00ad",
    "\0",
    "http://a.b",
]
_GAPS = [" ", " ", " ", " ", "", "  ", "\n", "\t", ", ", "\u00a0"]
ASCII_PARTS = [
    *map(chr, range(128)),
    *[" ", "a", "N", "1", ".", "'"] * 20,
    *["n't", "'s", " @-@ ", "www.", "ab://"] * 5,
]

awkward_text = st.lists(st.tuples(st.sampled_from(_WORDS * 3 + _ODDITIES), st.sampled_from(_GAPS)), max_size=30).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
)
small_dictionary = PhraseDictionary(["a b", "b a", "a a a", "new york", "a new york", "don't a", "it's b", "東京"])

import sys
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lasa_hf.core import words_lasa as normalizing_lasa
from lasa_hf.core.words_lasa import compute_key

# Marks of several classes and of none, and those that decompose or fold into something else.
MARKS = "\u0301\u0316\u0323\u0334\u0344\u0345\u034f\u0903\u0f71\u0f72\u0f73\u0f77\u3099\uff9e\u09c7\u09be"
texts = st.lists(st.text(max_size=3) | st.sampled_from("aậᾂか") | st.text(MARKS, min_size=30, max_size=50)).map(
    "".join
)


@given(st.sampled_from(["NFC", "NFKC", "NFD", "NFKD"]), texts)
def test_it_is_the_standard_normalisation(form, text):
    assert normalizing_lasa.normalize(form, text) == unicodedata.normalize(form, text)


def test_whatever_decomposes_into_a_leading_mark_counts_as_one():
    everything = map(chr, range(sys.maxunicode + 1))
    marks = "".join(each for each in everything if unicodedata.combining(unicodedata.normalize("NFKD", each)[0]))
    assert normalizing_lasa._MANY_MARKS.fullmatch(marks)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\u0301\u200d\u0316"])
def test_the_library_never_has_a_long_run_to_order(monkeypatch, marks):
    library, disorder = unicodedata.normalize, []

    def counting(form, text):
        classes = [unicodedata.combining(part) for each in text for part in library("NFKD", each)]
        disorder.append(sum(first > second > 0 for first, second in pairwise(classes)))
        return library(form, text)

    monkeypatch.setattr(unicodedata, "normalize", counting)
    assert compute_key("a" + marks * 200)
    assert max(disorder) <= 1

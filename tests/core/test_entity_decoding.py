import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lasa_hf import LaSAError
from lasa_hf.core import decoding_lasa as decoding
from lasa_hf.core.decoding_lasa import OVERLAPS, Entity, find_candidates, is_fragment, select_entities

TEXT = "Na (+) - antiviral drug"
# As SentencePiece gives them: with the space before a word, and nothing for a special token.
OFFSETS = [(0, 0), (0, 2), (2, 4), (4, 5), (5, 6), (6, 8), (8, 13), (13, 18), (18, 23), (0, 0)]


def surfaces(spans, **options):
    logits = np.full((len(OFFSETS) + 2, 4, 1), -9.0, np.float32)
    for first, last in spans:
        logits[first, last - first] = 2.0
    return [TEXT[each.start : each.end] for each in find_candidates(logits, TEXT, OFFSETS, {0: "X"}, **options)]


def test_a_candidate_has_its_characters_type_and_probability():
    logits = np.full((len(OFFSETS), 3, 2), -1e4, np.float32)
    logits[6, 2] = math.log(0.1 / 0.9), math.log(0.75 / 0.25)
    assert find_candidates(logits, TEXT, OFFSETS, {0: "A", 1: "B"}) == [(9, 23, "B", pytest.approx(0.75))]
    assert len(find_candidates(logits, TEXT, OFFSETS, {0: "A", 1: "B"}, threshold=0.09)) == 2


def test_fragments_special_tokens_and_padding_are_no_candidates():
    assert surfaces([(0, 1), (1, 2), (1, 4), (2, 4), (5, 5), (8, 9), (8, 11), (10, 10)]) == ["Na (+)"]


def test_a_part_of_a_word_is_a_candidate_only_if_allowed():
    assert surfaces([(6, 6), (6, 7), (7, 8)]) == ["antiviral"]
    assert surfaces([(6, 6), (6, 7), (7, 8)], whole_words=False) == ["anti", "antiviral", "viral drug"]


@pytest.mark.parametrize(("text", "end", "splits"), [("IL-2", 2, False), ("e\u0301t", 2, True), ("北京市", 2, False)])
def test_where_words_end(text, end, splits):
    assert decoding.splits_word(text, 0, end) is splits


def test_what_a_fragment_is():
    assert all(map(is_fragment, ["", "-", "Na (", "( - )", "2 ] x", "..."]))
    assert not any(map(is_fragment, ["Ca(2+)", "5", "$", "🙂", "U.S.", "北京"]))


@pytest.mark.parametrize("threshold", [0.0, 1.0, 50, "0.5", math.nan])
def test_a_threshold_is_a_probability(threshold):
    with pytest.raises(LaSAError, match="`threshold` has to be a number between 0 and 1"):
        surfaces([], threshold=threshold)


def test_each_setting_allows_more_overlap():
    outer, inner, apart = Entity(0, 9, "A", 0.9), Entity(0, 4, "B", 0.3), Entity(9, 12, "B", 0.95)
    twin, crossing, weak_crossing = Entity(0, 9, "B", 0.8), Entity(5, 11, "A", 0.7), Entity(2, 10, "A", 0.4)
    candidates = [weak_crossing, crossing, apart, inner, twin, outer._replace(score=0.85), outer]
    assert select_entities(candidates, "none") == [outer, apart]
    assert select_entities(candidates, "nested") == [outer, inner, apart]
    assert select_entities(candidates, "any") == [outer, twin, inner, crossing, apart]


_ENTITY = st.builds(
    lambda start, size, score: Entity(start, start + size, "X", score),
    st.integers(0, 300),
    st.integers(1, 150),
    st.floats(0.01, 0.99),
)


@given(st.lists(_ENTITY, max_size=20), st.sampled_from(OVERLAPS[:2]))
def test_what_is_kept_agrees_and_what_is_dropped_lost_to_a_better_one(candidates, overlap):
    def conflict(one, other):
        a, b = (set(range(each.start, each.end)) for each in (one, other))
        return a & b and not (overlap == "nested" and (a < b or b < a))

    kept = select_entities(candidates, overlap)
    assert not any(conflict(*pair) for pair in combinations(kept, 2))
    for dropped in set(candidates) - set(kept):
        assert any(conflict(dropped, each) and each.score >= dropped.score for each in kept)


def test_a_long_chain_of_candidates_costs_in_proportion(monkeypatch):
    compare, calls = decoding.overlap_between, []
    monkeypatch.setattr(decoding, "overlap_between", lambda *pair: calls.append(1) or compare(*pair))
    assert len(select_entities([Entity(5 * n, 5 * n + 8, "X", 0.6) for n in range(4000)], "none")) == 2000
    assert len(calls) < 10 * 4000

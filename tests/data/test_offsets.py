"""Entities by their offsets, in each shape and counting."""

import json
from contextlib import nullcontext

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lasa_hf.tasks import Tagging
from tests.data.helpers import examples, marked, read, write

pytestmark = pytest.mark.filterwarnings("error")

TEXT = " Ann Lee left Rome."
FOUND = [["Ann Lee/PER", "Rome/LOC"], []]
SPANS = [(14, 18, "LOC"), (1, 8, "PER")]
SHAPES = {
    "triples": [list(span) for span in SPANS],
    "label first": [[label, start, end] for start, end, label in SPANS],
    "twice, with spaces": [[0, 9, "PER"], *map(list, SPANS)],
    "wrapped": {"entities": SPANS},
    "groups": {"sc": [{"start": a, "end": b, "label": c, "kb_id": ""} for a, b, c in SPANS]},
    "columns": {"start": [14, 1], "end": [18, 8], "label": ["LOC", "PER"]},
    "doccano": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in SPANS],
    "pipeline": [{"start": a, "end": b, "entity_group": c, "word": "x"} for a, b, c in SPANS],
}
MEASURES = {
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "utf-8": lambda text: len(text.encode()),
    "crlf-as-one": lambda text: len(text.replace("\r\n", "\n")),
    "lf-as-two": lambda text: len(text.replace("\r\n", "\n").replace("\n", "\r\n")),
    "characters": len,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("container", ["objects", "json", "csv", "csv of json"])
def test_shapes(tmp_path, shape, container):
    rows = [{"body": TEXT, "marks": SHAPES[shape]}, {"body": "Nobody did so.", "marks": []}]
    if container == "json":
        rows = write(tmp_path, "a.json", json.dumps(rows))
    elif container != "objects":
        frame = pd.DataFrame(rows)
        frame["marks"] = frame["marks"].map(str if container == "csv" else json.dumps)
        rows = write(tmp_path, "a.csv", frame.to_csv(index=False, quoting=1))
    assert read(rows)[0].name == "entities"
    assert marked(rows) == FOUND


@given(st.text("é😀\r\n a", max_size=12), st.sampled_from(sorted(MEASURES)), st.booleans())
def test_any_counting_is_found_by_the_surface_or_by_the_flag(before, counting, is_quoted):
    start = MEASURES[counting](before + " ")
    span = {"start": start, "end": start + 4, "label": "LOC"} | ({"text": "Rome"} if is_quoted else {})
    rows = [{"text": f"{before} Rome is far", "entities": [span]}]
    assert marked(rows, **{} if is_quoted else {"offsets": counting}) == [["Rome/LOC"]]


@pytest.mark.parametrize("counting", ["utf-16", "utf-8", "crlf-as-one", "lf-as-two"])
def test_without_a_surface_the_words_show_the_counting(counting):
    starts = {before: MEASURES[counting](before) for before in ("😀😀 to ", "é\r\n\r\nto ", "go\n\nto ", "to ")}
    rows = [{"text": f"{before}Rome we went", "label": [[at, at + 4, "LOC"]]} for before, at in starts.items()]
    with pytest.warns(UserWarning, match="offsets are taken to count"):
        assert marked(rows) == [["Rome/LOC"]] * 4


def test_where_nothing_shows_the_counting():
    rows = [{"text": "😀我在北京工作", "label": [[4, 6, "LOC"]]}]
    with pytest.raises(ValueError, match=r"row 1.*`offsets='characters'` or `offsets='utf-16'`"):
        read(rows)
    assert marked(rows, offsets="utf-16") == [["北京/LOC"]]
    assert marked([{"text": rows[0]["text"], "entities": [{"start": 3, "end": 5, "label": "LOC"}]}]) == [["北京/LOC"]]


def test_an_included_end_is_not_taken_in_silence():
    rows = [{"text": TEXT, "label": [[1, 7, "PER"], [14, 17, "LOC"]]}]
    with pytest.raises(ValueError, match=r"2 of the 2 entities .* inside a word, as 'Ann Le'.*inclusive"):
        read(rows)
    assert marked(rows, offsets="inclusive") == FOUND[:1]
    assert marked(rows, offsets="characters")[0][0] == "Ann Le/PER"


def test_one_text_that_changed_after_annotation_is_noticed():
    with pytest.warns(UserWarning, match="2 of the 42 entities .* in row 21 does. Was the text changed"):
        read([{"text": text, "label": SPANS} for text in [TEXT] * 20 + [f"So{TEXT}"]])


def test_offsets_in_a_list_of_words():
    def rows(*spans):
        return [{"tokens": ["Ann", "Lee", "left", "Rome"], "entities": list(spans)}]

    for spans in ([[0, 2, "PER"], [3, 4, "LOC"]], [[0, 1, "PER"], [3, 3, "LOC"]], [[0, 7, "PER"], [13, 17, "LOC"]]):
        with pytest.warns() if spans[1][0] == 3 else nullcontext():
            assert marked(rows(*spans)) == FOUND[:1]
    with pytest.raises(ValueError, match="`offsets='words'` or `offsets='words-inclusive'`"):
        read(rows([0, 2, "PER"]))


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ([14, 99, "X"], r"span whose offsets are empty or outside the text: row 1 \(14 to 99\)"),
        ([8, 9, "X"], "span of nothing but spaces"),
        ({"start": 1, "end": 4, "labels": []}, "span without a label"),
        ({"start": 1, "end": 4, "label": "X", "text": "Bob"}, "span whose quoted text does not stand at the offsets"),
        ({"start": "/p[1]", "end": "/p[1]", "label": "X"}, "annotation without offsets"),
    ],
)
def test_what_is_left_out_is_named(odd, reason):
    with pytest.warns(UserWarning, match=f"left out 1 {reason}"):
        assert marked([{"text": TEXT, "entities": [*SPANS, odd]}]) == FOUND[:1]


def test_offsets_into_another_text_are_refused():
    with pytest.raises(ValueError, match=r"Most entities do not fit.*`text`"):
        read([{"text": "Hi", "entities": SPANS}])
    with pytest.raises(ValueError, match=r"row 2: .* is not a list of entities"):
        read([{"text": TEXT, "entities": SPANS}, {"text": TEXT, "entities": "[[1, 8, 'PE"}])


def test_entities_beside_a_class_are_mentioned():
    rows = [{"text": TEXT, "label": label, "entities": SPANS} for label in "ab"]
    with pytest.warns(UserWarning, match="`label='entities'`"):
        assert read(rows)[0].name == "classes"
    assert marked(rows) == FOUND[:1] * 2


def test_tags_as_entities():
    assert marked([{"text": "Ann  Lee left Rome", "tags": "I-PER I-PER O B-LOC"}]) == [["Ann  Lee/PER", "Rome/LOC"]]
    assert marked([{"tokens": ["Ann", "Lee", " ", "Rome"], "tags": ["B-PER", "I-PER", "B-LOC", "I-LOC"]}]) == FOUND[:1]
    with pytest.raises(ValueError, match="neither offsets nor tags"):
        marked([{"tokens": ["Ann", "left"], "tags": ["NOUN", "VERB"]}])


def test_entities_as_tags():
    known = Tagging(("tokens",), ("tags",), ("O", "B-LOC", "I-LOC", "B-PER", "I-PER"))
    with pytest.warns(UserWarning, match=r"1 span that a tagger cannot mark.*'Lee'"):
        rows = examples([{"text": TEXT, "entities": [*SPANS, (5, 8, "LOC")]}], known=known)
    assert rows == [(["Ann", "Lee", "left", "Rome", "."], ["B-PER", "I-PER", "O", "B-LOC", "O"])]

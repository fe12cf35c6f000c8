"""Spans under other field names, and tables with a span to a row."""

import pytest

from lasa_hf.data import load_data
from tests.data.helpers import examples, marked, read, write

TEXT = "Ann left Rome"


@pytest.mark.parametrize(
    "span",
    [
        {"BeginOffset": 9, "EndOffset": 13, "Type": "LOC"},
        {"char_start": "9.0", "char_end": "13.0", "class": "LOC"},
        {"from": 9, "to": 13, "entity": "Rome", "tag": "LOC"},
        {"offset": 9, "length": 4, "category": "LOC"},
        {"span": [9, 13], "entityType": "LOC"},
        {"label": ["LOC"], "points": [{"start": 9, "end": 12, "text": "Rome"}]},
        [9, 13, "Rome", "LOC"],
        [9, 13, "LOC", "Rome"],
        ["Rome", 9, 13, "LOC"],
    ],
)
def test_field_names_and_orders(span):
    assert marked([{"text": TEXT, "found": [span]}], task=None) == [["Rome/LOC"]]


def test_an_empty_cell_has_no_entities_unless_other_rows_say_so_with_a_list():
    rows = [{"text": "Nobody"}, {"text": TEXT, "entities": [[0, 3, "PER"]]}]
    with pytest.warns(UserWarning, match="1 row with nothing in 'entities'"):
        assert marked(rows) == [[], ["Ann/PER"]]
    with pytest.warns(UserWarning, match="set aside 1 row"):
        assert marked(rows, no_label="") == [["Ann/PER"]]
    with pytest.warns(UserWarning, match="set aside 1 row"):
        assert marked([*rows, {"text": "Nothing", "entities": []}]) == [["Ann/PER"], []]


@pytest.mark.parametrize(
    "content",
    [
        f"text,start,end,label\n{TEXT},0,3,PER\nNobody came,,,\nWe saw Bo,7,9,PER\n{TEXT},9,13,LOC\n",
        f"Satz;Start;End;Typ\n{TEXT};0.0;3.0;PER\n;9.0;13.0;LOC\nNobody came;;;\nWe saw Bo;7.0;9.0;PER\n",
        "doc_id,sentence,text,start_char,end_char,label,score\n"
        f"d1,{TEXT},Ann,0,2,PER,0.9\nd1,{TEXT},Rome,9,12,LOC,0.8\nd2,Nobody came,,,,,\nd3,We saw Bo,Bo,7,8,PER,0.7\n",
    ],
)
def test_a_span_to_a_row(tmp_path, content):
    path = write(tmp_path, "a.csv", content)
    with pytest.warns(UserWarning, match="each row as an entity.*`task='classes'`"):
        assert marked(path, task=None) == [["Ann/PER", "Rome/LOC"], [], ["Bo/PER"]]
    data = load_data(path, validation=path)
    assert (data.task, data.labels, len(data.validation)) == ("entities", ("LOC", "PER"), 3)


def test_the_text_need_not_be_the_longest_cell():
    row = {"source": "archive/2024/letters/17.txt", "text": TEXT, "start": 0, "end": 3, "label": "PER"}
    assert marked([row], task=None) == [["Ann/PER"]]


def test_the_first_span_can_come_late():
    rows = [{"text": f"Nothing in row {number}"} for number in range(300)]
    assert marked([*rows, {"text": TEXT, "start": 0, "end": 3, "label": "PER"}], task=None)[-2:] == [[], ["Ann/PER"]]
    predicted = [row | {"label": "a", "entities": []} for row in rows]
    found = {"text": TEXT, "label": "b", "entities": [{"start": 0, "end": 3, "label": "PER", "score": 0.9}]}
    assert marked([*predicted, found], task=None)[-1] == ["Ann/PER"]


@pytest.mark.parametrize(
    ("offsets", "labels", "options"),
    [
        ([(0, 4), (40, 44), (80, 84)], "abb", {}),  # Seconds.
        ([(0, 5), (0, 5), (0, 5)], "abb", {}),  # Clips of one length.
        ([(0, 13), (0, 13), (0, 13)], "abb", {}),  # The whole text.
        ([(0, 3), (4, 8), (9, 13)], "011", {}),
        ([(0, 3), (4, 8), (9, 13)], "abb", {"task": "classes"}),
    ],
)
def test_other_starts_and_ends_leave_the_labels_classes(offsets, labels, options):
    pairs = zip(offsets, labels, strict=True)
    rows = [{"text": TEXT, "start": start, "end": end, "label": label} for (start, end), label in pairs]
    assert examples(rows, **options) == [(TEXT, label) for label in labels]


def test_predicted_entities_do_not_lie_in_their_files_names():
    row = {"row": 1, "file": "a_long_name.txt", "label": "PER", "score": 0.9, "text": "Ann", "start": 0, "end": 3}
    with pytest.raises(ValueError, match="without the text around it"):
        read([row])


def test_an_object_in_a_cell_is_no_class(tmp_path):
    with pytest.raises(ValueError, match=r"could be in .*label\.PER.*Name its path"):
        read(write(tmp_path, "a.csv", f"text,label\n{TEXT},{{'PER': 'Ann'}}\nBo came,{{'PER': 'Bo'}}\n"))

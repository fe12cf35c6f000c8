"""Files that resemble a tool's or a corpus's format, and variants that are one."""

import pytest

from lasa_hf.tasks import Classes, Entities, Regression
from tests.data.helpers import examples, labelled, marked, read, write


@pytest.mark.parametrize(
    ("names", "column", "task"),
    [
        (["issue", "issue#1", "issue#2"], "label", "classes"),
        (["red", "blue", "green", "blue green", "red green"], "label", "classes"),
        (["red", "blue", "green", "blue green", "red green"], "tags", "multi-label"),
        (["red", "blue", "green", "blue green", "red green", "blue red"], "label", "multi-label"),
        (["card", "payment", "transfer", "card payment", "card transfer", "card payment fee"], "intent", "classes"),
    ],
)
def test_marks_within_names(names, column, task):
    assert read(labelled(names, column))[0].name == task


@pytest.mark.parametrize(
    "row",
    [
        lambda number: {"word": f"word{'s' * number}"},
        lambda number: {"text": f"This is text {number} here", "word": "text"},
    ],
)
def test_a_class_called_o_makes_no_sentences(row):
    assert [label for _, label in examples([row(n) | {"label": "OAB"[n % 3]} for n in range(6)])] == list("OABOAB")


@pytest.mark.parametrize(
    "content",
    [
        "Ann B-PER\nLee I-PER\nleft 0\nus 0\n\n",
        "Ann B:PER\nLee I:PER\nleft O\nus O\n\n",
        "Ann_B-PER Lee_I-PER left_O us_O\n",
        "TOKEN\tNE-COARSE\nAnn\tB-PER\nLee\tI-PER\nleft\tO\nus\tO\n\n",
        "1\tAnn\tB-PER\tO\n2\tLee\tI-PER\tO\n3\tleft\tO\tO\n4\tus\tO\tO\n\n",
        "word,start,end,tag\nAnn,0,3,B-PER\nLee,4,7,I-PER\nleft,8,12,O\nus,13,15,O\n",
    ],
)
def test_more_tagged_layouts(tmp_path, content):
    assert marked(write(tmp_path, "a.csv" if "," in content else "a.txt", content)) == [["Ann Lee/PER"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '"__label__a __label__b Slow, loud"\n__label__a Nice one\n'),
        ("a.csv", 'text\n"__label__a __label__b Slow, loud"\n__label__a Nice one\n'),
        ("a.txt", '"__label__a __label__b" "Slow, loud"\n__label__a "Nice one"\n'),
        ("a.tsv", "__label__a\t__label__b\tSlow, loud\n__label__a\tNice one\n"),
    ],
)
def test_fasttext_from_a_csv_writer(tmp_path, name, content):
    assert examples(write(tmp_path, name, content)) == [("Slow, loud", ["a", "b"]), ("Nice one", ["a"])]


def test_a_table_of_texts_about_fasttext(tmp_path):
    rows = [("Why __label__x", "a"), ("Not __label__y", "b"), ("Use __label__z", "b"), ("Thank you", "a")]
    content = "label,text\n" + "".join(f"{label},{text}\n" for text, label in rows)
    assert examples(write(tmp_path, "a.csv", content)) == rows


def test_prodigy_asks_about_one_label_at_a_time():
    asked = [("Hi", "a", "accept"), ("Ho", "a", "reject"), ("Ho", "b", "accept"), ("Hi", "b", "accept")]
    rows = [{"text": text, "label": label, "answer": answer, "_task_hash": 1} for text, label, answer in asked]
    assert examples(rows) == [("Hi", ["a", "b"]), ("Ho", ["b"])]


def test_ticked_columns(tmp_path):
    path = write(tmp_path, "a.csv", "text,food,room,staff\nCold eggs,x,,\nRude cook,x,,x\nTiny bed,,x,\n")
    assert [labels for _, labels in examples(path)] == [["food"], ["food", "staff"], ["room"]]


def test_dates_are_no_texts():
    with pytest.raises(ValueError, match="no column of texts"):
        read([{"created": f"2024-03-0{day} 10:11:12", "label": "ab"[day % 2]} for day in range(1, 5)])


@pytest.mark.parametrize("header", ["v1,v2,,", "label,text,Unnamed: 2,Unnamed: 3"])
def test_spilled_texts_under_other_headers(tmp_path, header):
    content = f"{header}\n" + "a,It is very slow, very loud, and dear\nb,It was all very nice,,\n" * 2
    with pytest.raises(ValueError, match="line 2: a text seems to run on"):
        read(write(tmp_path, "a.csv", content), header=True)


@pytest.mark.parametrize(("kind", "label"), [(Classes, ["a", "b"]), (Regression, "a"), (Entities, "a")])
def test_scoring_a_model_gets_no_advice_on_the_task(kind, label):
    with pytest.raises(ValueError, match="`task"):
        read(labelled([label]), task=kind.name)
    with pytest.raises(ValueError, match="label`") as error:
        read(labelled([label]), kind(("text",), ("label",), ("a", "b")))
    assert "`task" not in str(error.value)

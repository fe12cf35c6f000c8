"""Files that are easy to read as something else, without any error."""

import json

import numpy as np
import pytest
from datasets import Dataset

from lasa_hf.data.options import ReadOptions
from lasa_hf.data.sources import Source
from lasa_hf.tasks import Classes
from tests.data.helpers import examples, labelled, read, write

pytestmark = pytest.mark.filterwarnings("error")

MODEL = Classes(("review",), ("label",), ("1", "2", "5"))
BODY = [f"this is message number {n},{['bug', 'billing'][n % 2]}\n" for n in range(10)]


def labels(data, **options):
    return [label for _, label in examples(data, **options)]


def unlabelled_rows(path, **options):
    return [row.cells for row in Source(path, ReadOptions(**options)).open("", MODEL, needs_labels=False).rows()]


def semicolons(folder, column, cells):
    return write(folder, "a.csv", f"text;{column}\n" + "".join(f"row {n};{cell}\n" for n, cell in enumerate(cells)))


def test_lists_as_datasets_writes_them(tmp_path):
    Dataset.from_list(labelled([[0, 2], [], [10, 1]])).to_csv(tmp_path / "a.csv")
    assert labels(tmp_path / "a.csv") == [["0", "2"], [], ["1", "10"]]
    words = ["word"] * 60
    Dataset.from_dict({"tokens": [words], "ner_tags": [[0, 11, 0] * 20]}).to_csv(tmp_path / "b.csv")
    with pytest.warns(UserWarning, match="tags are numbers"):
        assert examples(tmp_path / "b.csv") == [(words, ["0", "11", "0"] * 20)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[a, b c]", "[b c]", "[]", "[men's]"], [["a", "b c"], ["b c"], [], ["men's"]]),
        (["[1.1, 1.10]", "[007]"], [["1.1", "1.10"], ["007"]]),
        (["('a', 'b')", "('a',)", "{'b'}", "set()"], [["a", "b"], ["a"], ["b"], []]),
        ([str([np.int64(3), np.str_("a (b)")])], [["3", "a (b)"]]),
        (["[0. 1. 1.]", "[1. 0. 0.]"], [["1", "2"], ["0"]]),
        (["[ True False]", "[False False]"], [["0"], []]),
        (["[0]", "[0 1]", "[1]"], [["0"], ["0", "1"], ["1"]]),
        (["{a,b}", "{b}", "{}"], [["a", "b"], ["b"], []]),
        (['c("a", "b")', "b", "character(0)"], [["a", "b"], ["b"], []]),
        (["a\nb", "b"], [["a", "b"], ["b"]]),
        (["a;#b", "b"], [["a", "b"], ["b"]]),
        (["[bug]", "[idea]"], ["[bug]", "[idea]"]),
    ],
)
def test_lists_in_other_spellings(cells, expected):
    assert labels(labelled(cells)) == expected


def test_words_and_tags_without_quotes():
    rows = [{"tokens": "[Ann, ,, go]", "tags": tags} for tags in ("[B-X, O, O]", "[B-X O O]")]
    assert examples(rows) == [(["Ann", ",", "go"], ["B-X", "O", "O"])] * 2


def test_spaces_between_brackets_need_the_task():
    with pytest.raises(ValueError, match="`task='classes'` or `task='multi-label'`"):
        read(labelled(["[a b]", "[a]"]))
    assert labels(labelled(["[a b]", "[a]"]), task="multi-label") == [["a", "b"], ["a"]]


@pytest.mark.parametrize("cell", ["[0 2", "['a', 'b]", "[0 1 ... 8 9]", "[[0 1] [2]]", '{a,"b c"}'])
def test_a_broken_list_is_refused(cell):
    with pytest.raises(ValueError, match=r"row 2: .* is not a list like the others"):
        read(labelled(["[0 2]", cell]))


@pytest.mark.parametrize("empty", ["", None, "[]"])
def test_an_empty_cell_among_vectors(empty):
    with pytest.warns(UserWarning, match="set aside 1 row.*row 1"):
        assert labels(labelled([empty, "[0, 1, 1]", "[1, 0, 0]", "[0, 0, 0]"])) == [["1", "2"], ["0"], []]


@pytest.mark.parametrize("odd", [[0, 1], [1], [0, 2, 0]])
def test_an_odd_vector_is_refused(odd):
    with pytest.raises(ValueError, match="row 2: expected 3 values"):
        read(labelled([[0, 1, 1], odd, [1, 0, 0]]))


@pytest.mark.parametrize(("first", "small", "large"), [("1.250", 1.25, 1250), ("1.000", 1, 1000)])
def test_points_in_a_semicolon_file_need_the_flag(tmp_path, first, small, large):
    path = semicolons(tmp_path, "amount", [first, "980", "12.000"])
    with pytest.raises(ValueError, match=r"line 2.*`decimal="):
        read(path)
    assert [labels(path, task="regression", decimal=mark)[0] for mark in ".,"] == [small, large]
    assert labels(semicolons(tmp_path, "amount", [first, "0.5"])) == [small, 0.5]


@pytest.mark.parametrize(
    ("column", "cells", "task", "last"),
    [
        ("labels", ["1", "1,2", "2,3"], "multi-label", ["2", "3"]),
        ("team", ["1", "1,2", "2,3"], "multi-label", ["2", "3"]),
        ("category", ["1.1", "1.2", "2.1"], "classes", "2.1"),
        ("label", ["1.1", "2.1", "1.10"], "classes", "1.10"),
        ("label", ["1", "2"] * 15 + ["2.5"], "regression", 2.5),
    ],
)
def test_numbers_that_could_be_codes_need_the_task(tmp_path, column, cells, task, last):
    path = semicolons(tmp_path, column, cells)
    with pytest.raises(ValueError, match=f"`task={task!r}`"):
        read(path)
    assert labels(path, task=task)[-1] == last


def test_numbers_that_are_plainly_a_scale(tmp_path):
    assert labels(semicolons(tmp_path, "score", ["1", "1,5", "2"])) == [1, 1.5, 2]
    assert labels(semicolons(tmp_path, "label", ["1", "1,05", "2,2"])) == [1, 1.05, 2.2]


@pytest.mark.parametrize("header", ["text,team", "Nachricht,Abteilung"])
@pytest.mark.parametrize(
    "titles",
    [
        "Report:,Tickets March\nExported by:,Jane\n\n",
        "Title:,Tickets March\nDate:,2024-01-01\n",
        "Report,March\nSubject,All\n,\n",
    ],
)
def test_titles_as_wide_as_the_table(tmp_path, titles, header):
    with pytest.warns(UserWarning, match="above the header: line 1 .*, line 2"):
        schema, rows = read(write(tmp_path, "a.csv", f"{titles}{header}\n{''.join(BODY)}"))
    assert (",".join(schema.texts + schema.label), len(rows)) == (header, 10)


@pytest.mark.parametrize("header", ["text,team", "Nachricht,Abteilung", "Customer message,Team"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_row_of_familiar_words_below_the_header_is_data(tmp_path, header, gap):
    path = write(tmp_path, "a.csv", gap.join([header + "\n", *BODY[:5], "Comment,question\n", *BODY[5:]]))
    assert len(examples(path, header=True)) == 11


@pytest.mark.parametrize(
    ("at", "row"),
    [(0, "Love it,feedback"), (0, "Great,feedback"), (0, "Love it,praise"), (5, "Comment,question")],
)
def test_a_row_of_data_that_could_be_a_header(tmp_path, at, row):
    path = write(tmp_path, "a.csv", "".join([*BODY[:at], row + "\n", *BODY[at:]]))
    with pytest.raises(ValueError, match=f"line {at + 1}.*`header=True` or `header=False`"):
        read(path)
    rows = examples(path, header=False)
    assert (len(rows), ",".join(rows[at])) == (11, row)


def test_an_empty_text_in_a_file_of_one_column_is_a_row(tmp_path):
    path = write(tmp_path, "a.csv", 'review\n""\ngood\n\n  \n""\nbad\n')
    assert [row["review"] for row in unlabelled_rows(path)] == ["", "good", "", "bad"]


def test_lines_that_begin_with_the_models_labels(tmp_path):
    path = write(tmp_path, "a.txt", "5 stars, would buy again\n1 star is too many\n")
    with pytest.raises(ValueError, match="`input_format='text'` or `input_format='labelled-lines'`"):
        unlabelled_rows(path)
    assert unlabelled_rows(path, input_format="text")[1] == {"text": "1 star is too many"}
    assert unlabelled_rows(path, input_format="labelled-lines")[1] == {"label": "1", "text": "star is too many"}


@pytest.mark.parametrize("content", ["Visit I-95\nRoute I-80\n", "Plan B-2\n", "Take B-roads\n\nType O\n"])
def test_short_lines_are_not_conll(tmp_path, content):
    texts = [row["text"] for row in unlabelled_rows(write(tmp_path, "a.txt", content))]
    assert texts == list(filter(None, content.splitlines()))


def test_stanzas_of_short_lines_need_the_format(tmp_path):
    with pytest.raises(ValueError, match="`input_format='text'` or `input_format='conll'`"):
        unlabelled_rows(write(tmp_path, "a.txt", "Row on\nSail away\n\n" * 3))


@pytest.mark.parametrize(
    ("form", "content", "row"),
    [
        ("text", "review\ngood, really\n", {"review": "good, really"}),
        ("labelled-lines", "label text\n1 good\n", {"label": "1", "text": "good"}),
        ("conll", "word tag\nAnn B-X\n", {"tokens": ["Ann"], "tags": ["B-X"]}),
    ],
)
def test_a_header_above_lines(tmp_path, form, content, row):
    assert unlabelled_rows(write(tmp_path, "a.txt", content), input_format=form, header=True) == [row]


def test_one_json_record_with_a_list_of_objects(tmp_path):
    def rows(record, **options):
        return unlabelled_rows(write(tmp_path, "a.json", json.dumps(record)), **options)

    files = [{"name": "scan one"}, {"name": "scan two"}]
    record = {"review": "good", "files": files, "links": files}
    assert rows(record) == [record]
    assert rows({"description": "All", "data": [{"review": "good"}]}) == [{"review": "good"}]
    with pytest.raises(ValueError, match=r"could be one row.*`text`"):
        rows({"body": "good", "files": files})
    assert rows({"body": "good", "files": files}, text="name") == files


def test_predictions_are_not_scored_against_themselves():
    rows = [{"review": "good", "input_label": 1, "label": 2, "score": 0.9}]
    with pytest.raises(ValueError, match="`label='input_label'`"):
        read(rows, MODEL)
    assert labels(rows, known=MODEL, label="input_label") == ["1"]
    with pytest.raises(ValueError, match="a model is perfect"):
        read([{"review": "good", "label": 2, "score": 0.9}], MODEL)


def test_texts_that_run_on_into_unnamed_columns(tmp_path):
    path = write(tmp_path, "a.csv", "text,label,,\nSlow, loud, dear,bad\nFine,good,,\n")
    with pytest.raises(ValueError, match=r"line 2: a text seems to run on.*Put quotes"):
        read(path)
    path = write(tmp_path, "a.csv", "label,text,\nbad,Slow,ask Ann\ngood,Fine,\n")
    with pytest.raises(ValueError, match=r"line 2: 'ask Ann' stands in a column without a name.*`text='text'`"):
        read(path)
    with pytest.warns(UserWarning, match="put quotes"):
        assert examples(path, text="text") == [("Slow", "bad"), ("Fine", "good")]


@pytest.mark.parametrize("fields", [{"ticket": "T{}"}, {"word": "w{}", "sentence_id": "1"}])
def test_classes_beside_a_single_word_are_not_tags(fields):
    rows = labelled("OBOB" if "ticket" in fields else "abab")
    rows = [row | {key: value.format(n) for key, value in fields.items()} for n, row in enumerate(rows)]
    assert read(rows)[0].name == "classes"


def test_a_row_for_each_entity_is_not_taken_for_classes():
    rows = [{"row": 1, "label": label, "score": 0.9, "text": "Ann", "start": 0, "end": 3} for label in "ab"]
    with pytest.raises(ValueError, match=r"a row for each entity.*`task='classes'`"):
        read(rows)
    assert labels(rows, task="classes") == ["a", "b"]

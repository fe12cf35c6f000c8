import pytest

from lasa_hf.data import load_data
from lasa_hf.data.dialects.reviews import text_id
from lasa_hf.data.rows import by_people, checksum, make_rows
from lasa_hf.tasks import Classes
from tests.data.helpers import labelled, read, write


@pytest.mark.filterwarnings("ignore:.*brings new labels")
def test_each_row_has_its_place_source_and_weight(tmp_path):
    first = write(tmp_path, "a.csv", "text,label\none thing,a\nanother thing,b\n")
    review = write(tmp_path, "review.csv", f"text,label,lasa_id\nanother thing,c,{text_id(['another thing'])}\n")
    rows = load_data([first, review], validation_share="auto").train
    common = {"soft_label": None, "weight": 1}
    assert rows.to_list() == [
        {"text": "one thing", "label": "a", "source": "given", "place": f"{first}, line 2"} | common,
        {"text": "another thing", "label": "c", "source": "reviewed", "place": f"{first}, line 3"} | common,
    ]


def test_a_teachers_rows_join_those_of_people():
    soft = [{"label": "a", "score": 0.75}, {"label": "b", "score": 0.25}]
    taught = make_rows([{"text": "new", "label": "a", "soft_label": soft, "weight": 0.5}], "model")
    given = make_rows(labelled("ab"))
    rows = make_rows([*taught, *given])
    assert (rows[0]["soft_label"], list(rows["weight"])) == (soft, [0.5, 1, 1])
    assert by_people(rows).to_list() == given.to_list()


def test_the_checksum_is_of_what_decides_training():
    def of(**columns):
        return checksum(("a",), make_rows([{"text": "x", "label": "a"} | columns]))

    assert of() == of(place="line 9") != of(weight=2.0)


def test_rows_can_be_scored_by_a_model_whose_text_column_was_called_source():
    rows = make_rows(labelled("ab"))
    assert read(rows, Classes(("source",), ("place",), ("a", "b")))[1] == [
        ("text number 0", "a"),
        ("text number 1", "b"),
    ]

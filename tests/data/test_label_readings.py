"""Labels that could be misread are read rightly, or refused with the way out."""

import pytest
from datasets import ClassLabel, Dataset

from lasa_hf import LaSAError
from lasa_hf.data import convert, load_data
from lasa_hf.tasks import Classes, Regression
from tests.data.helpers import examples, labelled, marked, read, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answers(data, **options):
    return [row[-1] for row in examples(data, **options)]


def trained_on(data, **options):
    return load_data(data, validation_share="auto", **options).train


def test_spellings_of_one_label_become_the_commonest():
    with pytest.warns(UserWarning, match="'Top up', 'ok.', 'topup', 'ｏｋ' as they are spelled in other rows"):
        task, rows = read(labelled(["Top up", "top up", "topup", "top up", "ok", "ok.", "ｏｋ"]))
    assert (task.labels, [label for _, label in rows]) == (("ok", "top up"), ["top up"] * 4 + ["ok"] * 3)
    assert answers(labelled([["Food", "food"], ["food", "Staff"]])) == [["food"], ["Staff", "food"]]
    assert answers(labelled(["New", "new", "new", "OLD"]), known=Classes(labels=("old",))) == ["new"] * 3 + ["old"]


def test_spellings_of_one_entity_type_are_one():
    assert answers([{"tokens": ["Ann", "Lee"], "tags": ["B-PER", "I-per"]}]) == [["B-PER", "I-PER"]]
    assert marked([{"text": "Ann, Bo", "label": [[0, 3, "per"], [5, 7, "PER"]]}]) == [["Ann/PER", "Bo/PER"]]


def test_labels_that_differ_on_purpose_stay_apart():
    assert answers([{"tokens": ["a", "b"], "tags": ["Ng", "ng"]}]) == [["Ng", "ng"]]
    declared = Dataset.from_list(labelled([0, 1])).cast_column("label", ClassLabel(names=["US", "us"]))
    assert answers(declared) == ["US", "us"]
    with pytest.raises(LaSAError, match="'A' and 'a' could be one or two"):
        read(labelled(["A", "a", "B"]))


@pytest.mark.parametrize("mark", ["N/A", "n.a.", "NA", "#N/A", "nan", "?", "-", "NULL"])
def test_a_mark_among_numbers_is_no_label(mark):
    with pytest.warns(UserWarning, match="set aside 2 rows without a label"):
        task, rows = read(labelled([0, mark, 1, mark]))
    assert (task.labels, task.gives_integers, len(rows)) == (("0", "1"), True, 2)
    assert answers(labelled([0.5, mark, 1.5, mark])) == [0.5, 1.5]
    assert answers(labelled([0, mark]), known=Classes(labels=("0", "1"))) == ["0"]
    assert answers(labelled([0, mark]), known=Classes(labels=("0", mark))) == ["0", mark]
    assert answers(labelled([0, 1, 0, 1, mark]), no_label="")[-1] == mark
    assert answers(labelled(["EU", mark])) == ["EU", mark][: 1 if mark == "#N/A" else 2]


@pytest.mark.parametrize("mark", ["#REF!", "\\N", "<NA>"])
def test_a_programs_mark_among_words_is_no_label(mark):
    assert answers(labelled(["a", mark, "b"])) == ["a", "b"]
    assert answers(labelled(["a", mark]), no_label="") == ["a", mark]


def test_labels_that_are_not_filled_down(tmp_path):
    def sheet(labels):
        return write(
            tmp_path, "a.csv", "label,text\n" + "".join(f"{x.strip()},row of {n}\n" for n, x in enumerate(labels))
        )

    with pytest.raises(LaSAError, match=r"each label once.*Fill the labels down"):
        read(sheet("a  b cd "))
    assert answers(sheet("a  b cd "), no_label="") == answers(sheet("abcd    ")) == list("abcd")


def test_a_stray_word_among_numbers_is_asked_about():
    rows = labelled([0, 1, 0, 1, "unsure"])
    with pytest.raises(LaSAError, match=r"row 5: most labels are numbers.*`no_label='unsure'`"):
        read(rows)
    assert (len(examples(rows, no_label="unsure")), len(examples(rows, no_label=""))) == (4, 5)


def test_a_few_texts_with_two_labels_still_train(tmp_path):
    rows = labelled(["a", "b"] * 20)
    rows += [row | {"label": "c"} for row in rows[:3]]
    for count in (lambda: len(trained_on(rows)), lambda: convert(rows, tmp_path / "a.jsonl")):
        with pytest.warns(UserWarning, match="3 texts with different labels in different rows: row 41 against row 1,"):
            assert count() == 43


def test_a_row_for_each_label_of_a_text_is_not_read_as_classes():
    rows = labelled(["food"] * 4) + labelled(["staff"] * 3)
    with pytest.raises(LaSAError, match=r"3 texts with different labels.*`task='multi-label'`"):
        trained_on(rows)
    assert answers(rows, task="multi-label") == [["food", "staff"]] * 3 + [["food"]]
    assert len(trained_on(rows, task="classes")) == 7
    assert len(examples(labelled([["food"]] * 4) + labelled([["staff", "food"]] * 3))) == 7


def predictions(name, given, predicted=("a", "b"), scores=(0.9, 0.8)):
    cells = zip(given, predicted, scores, strict=True)
    return [{"text": f"text {score}", name: own, "label": label, "score": score} for own, label, score in cells]


@pytest.mark.parametrize(
    ("rows", "original"),
    [
        (predictions("input_label", ["a", "a"]), "input_label"),
        (predictions("team", ["a", "a"]), "team"),
        (predictions("input_label", [1.5, 2.5], ["label"] * 2, [1.4, 2.6]), "input_label"),
        (predictions("cost", [1.5, 2.5], ["cost"] * 2, [1.4, 2.6]), "cost"),
    ],
)
def test_predictions_are_not_preferred_to_the_labels_beside_them(rows, original):
    with pytest.raises(LaSAError, match=f"`label='{original}'` for the original labels"):
        read(rows)
    assert answers(rows, label=original) == [row[original] for row in rows]


def test_predictions_train_where_no_label_contradicts_them():
    for name, given in (("input_label", ["a", None]), ("channel", ["web", "mail"])):
        assert answers(predictions(name, given)) == ["a", "b"]
    assert answers(predictions("id", [1, 2], scores=[17, 4]), known=Classes(labels=("a", "b"))) == ["a", "b"]
    with pytest.raises(LaSAError, match=r"a model is perfect.*`label='score'`"):
        read(predictions("id", [1, 2], ["cost"] * 2, [1.4, 2.6]), Regression(("text",), ("cost",), ("cost",)))


@pytest.mark.parametrize(
    ("labels", "last"),
    [("1.5 2", "Total,3.5"), ("1.5 2", "Average:,1.75"), ("no yes", "Total,2 rows"), ("no yes", "2,TOTAL")],
)
def test_a_row_of_totals_is_refused(tmp_path, labels, last):
    content = "text,label\ngood one,{}\nbad one,{}\n".format(*labels.split())
    with pytest.raises(LaSAError, match="line 4 is a row of totals"):
        read(write(tmp_path, "a.csv", content + last))


def test_a_sum_is_refused_in_any_language():
    rows = labelled([1.5, 2, 4, 0.5, 3, 7])
    with pytest.raises(LaSAError, match="row 7 is a row of totals"):
        read([*rows, {"text": "Gesamtsumme", "label": 18}])
    assert len(examples([*rows, {"text": "a dear one", "label": 19}])) == 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("last", ["total,bill", "add them up,sum"])
def test_a_row_that_only_mentions_a_total_is_read(tmp_path, last):
    assert len(examples(write(tmp_path, "a.csv", f"text,label\nwhat do I owe,bill\nhi there,greet\n{last}"))) == 3


def test_a_source_or_a_key_is_no_label_unless_it_is_named():
    keys = ["q7HxT0aLm2c", "Zr4-kW9uPbE", "b1NvY6sDe8o"]
    origins = {"Source": ["web", "mail"], "dataset": ["a", "b"], "from": ["a.pdf", "b.pdf"]}
    origins["seen"] = ["2024-01-02", "2024-01-03"]
    for rows in (*(labelled(values * 2, name) for name, values in origins.items()), labelled(keys, "row")):
        with pytest.raises(LaSAError, match="'kind' is empty: fill it in, or name another with `label`"):
            read([row | {"kind": ""} for row in rows])
        assert len(examples(rows, label="2")) == len(rows)


def test_a_row_without_text_is_left_out_with_its_label():
    with pytest.warns(UserWarning, match="left out 2 rows with no text in 'text': row 3, row 4"):
        task, rows = read([*labelled(["a", "b"]), {"label": "c"}, {"text": " ", "label": "c"}])
    assert (task.labels, len(rows)) == (("a", "b"), 2)
    with pytest.warns(UserWarning, match="kept 1 pair with one text blank: row 2"):
        assert len(examples([{"text": "a", "text_pair": pair, "label": "x"} for pair in ("b", "")])) == 2

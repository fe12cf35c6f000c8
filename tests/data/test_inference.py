"""Finding the columns, the task and the labels."""

from warnings import catch_warnings

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value

from lasa_hf.tasks import Classes, MultiLabel, Regression, Tagging
from tests.data.helpers import examples, labelled, read

pytestmark = pytest.mark.filterwarnings("error")


def table(**columns):
    """Six rows. A column is a format for the row's number, or a list of values to cycle through."""
    return [
        {name: kind.format(n) if isinstance(kind, str) else kind[n % len(kind)] for name, kind in columns.items()}
        for n in range(6)
    ]


PROSE, OTHER, TEAM = "this is row {}", "and more of row {}", ["billing", "sales"]


@pytest.mark.parametrize(
    ("rows", "texts", "label"),
    [
        (table(ticket_id="T{}", complaint=PROSE, team=TEAM), ("complaint",), "team"),
        (table(Text=PROSE, notes=OTHER, Label=TEAM, source=TEAM), ("Text",), "Label"),
        (table(hypothesis=OTHER, premise=PROSE, gold_label=TEAM), ("premise", "hypothesis"), "gold_label"),
        (table(n="{}", what=PROSE, team=["billing and tax", "sales and deals"], year=[2024]), ("what",), "team"),
        (table(ticket="T-{}", shop=["Aldo", "Bexa", "Cato"], label=TEAM), ("shop",), "label"),
        (table(内容="这是第{}行的内容", 类别=["好", "坏"]), ("内容",), "类别"),
    ],
)
def test_columns_are_inferred(rows, texts, label):
    schema, _ = read(rows)
    assert (schema.texts, schema.label) == (texts, (label,))


@pytest.mark.parametrize(
    ("rows", "message", "options"),
    [
        (table(subject=PROSE, body=OTHER, label=TEAM), "'subject'.*'body'.*`text`", {"text": "Body"}),
        (table(subject=PROSE, body=OTHER, label=TEAM), "`text_pair`", {"task": "pair"}),
        (table(text=PROSE, team=TEAM, urgency=["low", "high"]), "'team'.*'urgency'.*`label`", {"label": "3"}),
        (table(text=PROSE, rating=[1, 3, 5]), "`task='classes'` or `task='regression'`", {"task": "regression"}),
        (table(text=PROSE, label=["1,2", "2", "2,3"]), "`task='multi-label'`", {"task": "multi-label"}),
        (table(text=PROSE, label=["Art, old", "Art, new"]), "`task='classes'` or", {"task": "classes"}),
        (table(text=PROSE, label=[-1, 0, 1]), "`no_label='-1'`", {"no_label": ""}),
        (labelled(range(0, 3000, 100)), "`task='classes'` or `task='regression'`", {"task": "regression"}),
    ],
)
def test_two_plausible_readings_name_the_flag_that_settles_it(rows, message, options):
    with pytest.raises(ValueError, match=message):
        read(rows)
    assert len(examples(rows, **options)) == len(rows)


@pytest.mark.parametrize(
    ("cells", "task", "values", "names"),
    [
        (["b", "None", "N/A"], "classes", ["b", "None", "N/A"], ("N/A", "None", "b")),
        ([10, "2", 2.0, "1.00e+01"], "classes", ["10", "2", "2", "10"], ("2", "10")),
        (["007", "7", "07"], "classes", ["007", "7", "07"], ("007", "07", "7")),
        ([True, False], "classes", ["true", "false"], ("false", "true")),
        ([-1, 1], "classes", ["-1", "1"], ("-1", "1")),
        ([-2, -1, 0, 1], "classes", ["-2", "-1", "0", "1"], ("-2", "-1", "0", "1")),
        (["e\u0301", "é", "x"], "classes", ["é", "é", "x"], ("x", "é")),
        (["Arts, crafts", "Sport"], "classes", ["Arts, crafts", "Sport"], ("Arts, crafts", "Sport")),
        ([1, "2.5", "-2", "1e1", "1,200.5"], "regression", [1, 2.5, -2, 10, 1200.5], ("label",)),
        ([["b", "a"], [], ["a"]], "multi-label", [["a", "b"], [], ["a"]], ("a", "b")),
        (["['b', 'a']", "[]", "['a' 'b']"], "multi-label", [["a", "b"], [], ["a", "b"]], ("a", "b")),
        (["b; a", "", "a"], "multi-label", [["a", "b"], [], ["a"]], ("a", "b")),
        ([[0, 1, 1], [1, 0, 0]], "multi-label", [["1", "2"], ["0"]], ("0", "1", "2")),
        (["O B-X I-X", "I-X O O"], "tagging", [["O", "B-X", "I-X"], ["B-X", "O", "O"]], ("O", "B-X", "I-X")),
    ],
)
def test_labels(cells, task, values, names):
    schema, rows = read(labelled(cells))
    assert (schema.name, [label for _, label in rows], schema.labels) == (task, values, names)


def test_lists_of_words_as_numpy_prints_them():
    rows = [{"tokens": """['1,000' "n't"\n ',']""", "tags": "['B-X' 'O' 'O']"}]
    assert examples(rows) == [(["1,000", "n't", ","], ["B-X", "O", "O"])]


def test_columns_of_zeros_and_ones():
    rows = table(text=PROSE, rude=[1, 0, 1], spam=["TRUE", "false", ""])
    with pytest.raises(ValueError, match="give `label` for each"):
        read(rows)
    assert [label for _, label in examples(rows, label=["rude", "spam"])][:3] == [["rude", "spam"], [], ["rude"]]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([0, 1, 2, -1], {}, r"\('-1'\): row 4"),
        ([0, 1, -1], {"no_label": "-1"}, r"\('-1'\): row 3"),
        (["a", "b", None, " "], {}, "2 rows.*row 3, row 4"),
        ([0.5, 1.5, float("nan")], {}, "1 row.*row 3"),
        ([0.5, 1.5, "n/a"], {"no_label": "n/a"}, r"\('n/a'\): row 3"),
    ],
)
def test_unlabelled_rows_are_set_aside_aloud(cells, options, message):
    with pytest.warns(UserWarning, match=f"set aside.*{message}"):
        rows = examples(labelled(cells), **options)
    assert [text for text, _ in rows][:2] == ["text number 0", "text number 1"]
    assert f"text number {len(cells) - 1}" not in dict(rows)


@pytest.mark.filterwarnings("error")
def test_spaces_around_a_label_change_nothing():
    assert read(labelled(["a", "a ", "b"]))[0].labels == ("a", "b")


def test_class_numbers_match_a_model_without_label_names():
    with pytest.warns(UserWarning, match="as they are spelled in training"):
        rows = examples(labelled([1, 0]), known=Classes(labels=("LABEL_0", "LABEL_1")))
    assert [label for _, label in rows] == ["LABEL_1", "LABEL_0"]


@pytest.mark.parametrize("task", [Classes, MultiLabel])
@pytest.mark.parametrize("cells", [["neg", "pos"], [1, 2], [True, False]])
def test_other_labels_cannot_be_matched_to_a_model_without_names(task, cells):
    with pytest.raises(ValueError, match=r"labels have no names.*0 to 1.*id2label"), catch_warnings(action="ignore"):
        read(labelled(cells), task(labels=("LABEL_0", "LABEL_1")))


@pytest.mark.parametrize(
    ("task", "cell", "answer"),
    [(Classes, 1, "LABEL_1"), (MultiLabel, [1], ["LABEL_1"]), (Tagging, [1, 0], ["LABEL_1", "LABEL_0"])],
)
def test_named_classes_match_a_model_without_names_by_number(task, cell, answer):
    label = ClassLabel(names=["O", "B-X"] if task is Tagging else ["1", "0"])
    features = Features({"text": Value("string"), "label": label if task is Classes else List(label)})
    data = Dataset.from_list([{"text": "a b", "label": cell}], features)
    with pytest.warns(UserWarning, match="matched by number: LABEL_0 is"):
        assert examples(data, known=task(labels=("LABEL_0", "LABEL_1")))[0][1] == answer
    with pytest.raises(ValueError, match="has 2 classes, and the model 3"):
        read(data, task(labels=("LABEL_0", "LABEL_1", "LABEL_2")))


def test_minus_one_among_numbers():
    def values(cells, **options):
        return [value for _, value in examples(labelled(cells), task="regression", **options)]

    assert values([-2, -1, 0.5, 2]) == [-2, -1, 0.5, 2]
    assert values([3.5, -1], no_label="") == [3.5, -1]
    with pytest.warns(UserWarning, match=r"set aside 1 row without a label \('-1.0'\): row 2"):
        assert values([3.5, -1.0, 0]) == [3.5, 0]
    for scale in ([-1, 0.5, 1], [-1, 0, 3], [-1, 20.5]):
        with pytest.raises(ValueError, match=r"-1 in 1 row could be a value.*`no_label='-1'`"):
            values(scale)
        assert values(scale, no_label="") == scale
    with pytest.raises(ValueError, match=r"no labels in 'label', but only '-1\.0'"):
        read(labelled([-1.0, -1.0]), Regression(labels=("label",)))


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["C#", "F#", "C"], "classes"),
        (["FOOD#QUALITY", "SERVICE#GENERAL"], "classes"),
        (["very good", "good", "very bad", "bad"], "classes"),
        ([["a"], ["b"]], "classes"),
        ([["a"], []], "multi-label"),
    ],
)
def test_labels_that_only_look_like_several(cells, task):
    with catch_warnings(action="ignore"):
        assert read(labelled(cells))[0].name == task


def test_a_name_that_is_made_of_two_others_stays_whole_aloud():
    rows = labelled(["science", "fiction", "science fiction"])
    with pytest.warns(UserWarning, match="'science fiction' as one.*`task='multi-label'`"):
        assert read(rows)[0].name == "classes"
    assert examples(rows, task="multi-label")[2][1] == ["fiction", "science"]


def test_one_hot_columns():
    with pytest.warns(UserWarning, match="'a', 'b', 'c' as a label each"):
        schema, rows = read(table(text=PROSE, a=[1, 0, 0], b=[0, 1, 0], c=[0, 0, 1]))
    assert (schema.name, [label for _, label in rows][:3]) == ("classes", ["a", "b", "c"])
    with pytest.warns(UserWarning, match="give `label` for each"):
        assert read(table(text=PROSE, sentiment=[1, 0], reply=[0, 1, 1], paid=[0, 0, 1]))[0].label == ("sentiment",)


def test_a_comma_before_three_digits_needs_the_flag():
    rows = labelled(["1,250", "3,500"])
    with pytest.raises(ValueError, match=r"row 1.*`decimal="):
        read(rows, task="regression")
    assert [examples(rows, task="regression", decimal=mark)[0][1] for mark in ",."] == [1.25, 1250]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (labelled([0.5, 1.5, 2.5, "about 3"]), {}, "row 4: 'about 3' is not a number"),
        (labelled([0.5, 1.5, 2.5, float("inf")]), {}, "row 4: 'inf' is not a number"),
        (labelled(["O O B-X", "O B-X"]), {}, "row 2: 3 words and 2 tags"),
        (labelled([{"a": 1}, {"a": 2}]), {}, "Name its path"),
        (table(text=[""], label=TEAM), {}, "no text in 'text'"),
        (table(id="{}", date="2024-05-0{}", label=TEAM), {}, "`text`"),
        (labelled([None, None]), {}, "has no labels"),
        (labelled("ab"), {"text": "body"}, "no column 'body' for `text`. It has 'text'"),
        (labelled("ab"), {"text": "text", "label": "text"}, "its own column"),
        (labelled("ab"), {"task": "pair"}, "`text_pair`"),
        (table(text=PROSE, a=[0, 2], b=[0, 1]), {"label": ["a", "b"]}, "row 2: expected 0 or 1 in 'a'"),
        (table(text=PROSE), {}, "no column that looks like labels"),
    ],
)
def test_errors_name_the_row_or_the_flag(rows, options, message):
    with pytest.raises(ValueError, match=message):
        read(rows, **options)


def test_rows_to_score_follow_the_known_labels():
    known = Classes(("body",), ("team",), ("False", "True"))
    with pytest.warns(UserWarning, match="as they are spelled in training"):
        rows = examples(table(subject=OTHER, body=PROSE, team=[True, False], label=[1, 2]), known=known)
    assert rows[0] == ("this is row 0", "True")
    with pytest.warns(UserWarning, match="lacks: 'Maybe'. They count as misses"):
        assert len(examples(labelled(["True", "Maybe"]), known=known)) == 2
    with pytest.raises(ValueError, match="Is `label` the right column"):
        read(labelled([0, 1]), known)


@pytest.mark.parametrize(
    "options", [{"task": "ner"}, {"delimiter": "::"}, {"encoding": "klingon"}, {"encoding": "hex"}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(labelled("ab"), **options)

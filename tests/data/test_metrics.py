import pytest

from lasa_hf.tasks import TASKS


def scores(task, labels, true, predicted):
    return TASKS[task](labels=labels).score(true, predicted)


def test_two_classes():
    result = scores("classes", ("n", "y"), list("yyyyynnn"), list("yyynnnny"))
    expected = {"accuracy": 5 / 8, "macro_f1": (2 / 3 + 4 / 7) / 2, "f1": 2 / 3, "matthews": 4 / 240**0.5}
    assert result["metrics"] == pytest.approx(expected)
    assert result["classes"]["y"] == pytest.approx({"precision": 3 / 4, "recall": 3 / 5, "f1": 2 / 3, "support": 5})
    assert [tuple(pair.values()) for pair in result["confusions"]] == [("y", "n", 2), ("n", "y", 1)]


def test_an_unknown_label_is_a_miss_and_an_absent_one_does_not_count():
    result = scores("classes", ("a", "b", "absent"), ["a", "b", "new"], ["a", "b", "b"])
    assert result["metrics"]["macro_f1"] == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert list(result["classes"]) == ["a", "b", "new"]


def test_label_sets():
    result = scores("multi-label", ("a", "b", "c"), [["a", "b"], ["a"], []], [["a", "c"], ["a"], []])
    assert result["metrics"] == pytest.approx({"micro_f1": 2 / 3, "macro_f1": 1 / 3, "exact_match": 2 / 3})
    assert result["confusions"] == [{"label": "b", "predicted": "c", "count": 1}]


def test_regression():
    metrics = scores("regression", ("y",), [1, 2, 3], [1, 2, 6])["metrics"]
    assert metrics == pytest.approx({"pearson": 5 / 28**0.5, "spearman": 1, "rmse": 3**0.5})
    assert scores("regression", ("y",), [1, 2], [1, 1])["metrics"]["pearson"] is None
    assert scores("regression", ("y",), [1], [3])["metrics"] == {"pearson": None, "spearman": None, "rmse": 2}


def test_an_entity_counts_only_if_it_is_whole():
    true, predicted = [["B-P", "I-P", "O"], ["B-L", "B-L"]], [["B-P", "O", "O"], ["B-L", "O"]]
    result = scores("tagging", ("O", "B-L", "I-L", "B-P", "I-P"), true, predicted)
    expected = {"entity_f1": 0.4, "entity_precision": 0.5, "entity_recall": 1 / 3, "accuracy": 0.6}
    assert result["metrics"] == pytest.approx(expected)
    assert {name: row["recall"] for name, row in result["classes"].items()} == {"L": 0.5, "P": 0}


def test_no_entities_at_all():
    assert scores("tagging", ("O", "B-P", "I-P"), [["O"]], [["O"]])["metrics"]["entity_f1"] == 0


def test_parts_of_speech_are_scored_by_word():
    result = scores("tagging", ("DET", "NOUN", "VERB"), [["DET", "NOUN"], ["VERB"]], [["DET", "NOUN"], ["NOUN"]])
    assert result["metrics"]["accuracy"] == pytest.approx(2 / 3)

import random

import pytest
from seqeval import metrics as seqeval
from sklearn import metrics as sklearn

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


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(12))
def test_the_scores_are_those_of_seqeval_and_scikit_learn(seed):
    generator, rows = random.Random(seed), 1 + seed**2 // 2

    tags = ("O", "B-P", "I-P", "B-A-B", "I-A-B", "E-P", "S-P")
    answers = [[generator.choices(tags, k=6) for _ in range(rows)] for _ in range(2)]
    result = scores("tagging", tags, *answers)
    expected = [
        f(*answers) for f in (seqeval.f1_score, seqeval.precision_score, seqeval.recall_score, seqeval.accuracy_score)
    ]
    assert list(result["metrics"].values()) == pytest.approx(expected)
    report = seqeval.classification_report(*answers, output_dict=True)
    for name, found in result["classes"].items():
        assert list(found.values()) == pytest.approx(list(report[name].values()))

    answers = [generator.choices("abz", k=rows) for _ in range(2)]
    expected = [
        sklearn.accuracy_score(*answers),
        sklearn.f1_score(*answers, average="macro"),
        sklearn.matthews_corrcoef(*answers),
    ]
    assert list(scores("classes", tuple("abc"), *answers)["metrics"].values()) == pytest.approx(expected)

    answers = [[generator.sample("abc", generator.randrange(1, 4)) for _ in range(rows)] for _ in range(2)]
    used = sorted({name for side in answers for row in side for name in row})
    flags = [[[name in row for name in "abcd"] for row in side] for side in answers]
    expected = [sklearn.f1_score(*flags, labels=list(map("abcd".index, used)), average=x) for x in ("micro", "macro")]
    found = scores("multi-label", tuple("abcd"), *answers)["metrics"]
    assert list(found.values()) == pytest.approx([*expected, sklearn.accuracy_score(*flags)])

import numpy as np
import pytest
from scipy import stats

from lasa_hf.quality.intervals import interval, row_shares, sign_test
from lasa_hf.tasks import Classes, Entities, MultiLabel, Regression, Tagging

pytestmark = pytest.mark.one_version

CLASSES, SETS, ENTITIES = (kind(labels=tuple("abc")) for kind in (Classes, MultiLabel, Entities))


@pytest.mark.parametrize(("right", "expected"), [(0, [0, 0.161]), (13, [0.433, 0.819]), (20, [0.839, 1])])
def test_the_interval_of_accuracy_is_wilsons(right, expected):
    predicted = ["a"] * right + ["b"] * (20 - right)
    assert interval(CLASSES, ["a"] * 20, predicted) == pytest.approx(expected, abs=1e-3)
    assert interval(SETS, [["a"]] * 20, [[each] for each in predicted]) == pytest.approx(expected, abs=1e-3)


def marked(*labels):
    return [{"start": at, "end": at + 1, "label": label} for at, label in enumerate(labels)]


@pytest.mark.parametrize(
    ("task", "true", "predicted"),
    [
        (SETS, [["a", "b"], [], ["c"]], [["a"], ["b"], ["c"]]),
        (ENTITIES, [marked(*"ab"), [], marked("c")], [marked("a"), marked("b"), marked("c")]),
        (Tagging(labels=("O", "B-a", "I-a")), [["B-a", "I-a", "O"], ["B-a"]], [["B-a", "O", "O"], ["B-a"]]),
        (Tagging(labels=("N", "V")), [["N", "V", "V"], ["N"]], [["N", "N", "V"], ["N"]]),
    ],
)
def test_it_is_about_the_main_metric(task, true, predicted):
    hits, sizes = row_shares(task, true, predicted)
    assert hits.sum() / sizes.sum() == pytest.approx(next(iter(task.score(true, predicted)["metrics"].values())))


def test_a_perfect_score_is_as_unsure_as_its_rows_are_few():
    rows = [marked(*"abc")] * 20
    assert interval(ENTITIES, rows, rows) == pytest.approx([0.839, 1], abs=1e-3)


def test_an_undefined_metric_has_no_interval():
    assert interval(ENTITIES, [[]], [[]]) is interval(CLASSES, [], []) is None
    assert interval(Regression(), [1, 2, 3, 4], [0.1] * 4) is None
    assert interval(Regression(), [1, 2], [1, 2]) == [-1, 1]


def entity_rows(generator, rows, right, together):
    true = [marked(*"a" * count) for count in generator.poisson(2, rows)]
    draws = [generator.random(1).repeat(len(row)) if together else generator.random(len(row)) for row in true]
    return true, [marked(*np.where(row < right, "a", "b")) for row in draws]


@pytest.mark.parametrize(("rows", "right", "together"), [(10, 0.95, True), (20, 0.7, True), (60, 0.8, False)])
def test_the_interval_of_f1_holds_the_truth(rows, right, together):
    generator = np.random.default_rng(0)
    low, high = np.array([interval(ENTITIES, *entity_rows(generator, rows, right, together)) for _ in range(300)]).T
    assert 0.91 <= ((low <= right) & (right <= high)).mean() <= 0.99


@pytest.mark.parametrize("rows", [8, 100])
def test_the_interval_of_a_correlation_holds_the_truth(rows):
    true, noise = np.random.default_rng(0).exponential(size=(2, 500, rows))
    low, high = np.array([interval(Regression(), x, x + y) for x, y in zip(true, noise, strict=True)]).T
    assert 0.9 <= ((low <= 0.5**0.5) & (high >= 0.5**0.5)).mean() <= 0.99


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (9, 1), (4, 4), (3, 30), (50_400, 50_000)])
def test_the_sign_test_is_exact(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)

import random

import numpy as np
import pytest

from lasa_hf.quality.comparing.scoring import RowSums, row_sums
from lasa_hf.quality.comparing.statistics import mcnemar, paired_interval, resampled_scores
from lasa_hf.quality.comparing.summary import summarise
from lasa_hf.quality.comparing.wording import verdict
from lasa_hf.tasks import Classes, MultiLabel, Regression, Tagging

pytestmark = pytest.mark.one_version

ENTITY_TAGS = ("O", "B-LOC", "I-LOC", "B-PER")
ANSWERS = [
    (Classes(labels=("a", "b")), lambda g: g.choice("ab")),
    (Classes(labels=tuple("abcd")), lambda g: g.choice("abcz")),
    (MultiLabel(labels=tuple("abcd")), lambda g: g.sample("abc", g.randrange(3))),
    (Regression(), lambda g: 1e6 + round(g.gauss(0, 3))),
    (Tagging(labels=ENTITY_TAGS), lambda g: g.choices(ENTITY_TAGS, k=5)),
    (Tagging(labels=("NOUN", "VERB", "DET")), lambda g: g.choices(("NOUN", "VERB", "DET"), k=5)),
]


@pytest.mark.parametrize(("schema", "draw"), ANSWERS)
def test_weighted_sums_give_the_metrics_of_the_resampled_rows(schema, draw):
    generator = random.Random(0)
    true = [draw(generator) for _ in range(60)]
    predicted = [label if generator.random() < 0.5 else draw(generator) for label in true]
    for rows in (list(range(60)), generator.choices(range(60), k=60)):
        expected = schema.score([true[row] for row in rows], [predicted[row] for row in rows])["metrics"]
        for metric, value in expected.items():
            (found,) = row_sums(schema, metric, true, predicted).scores(np.bincount(rows, minlength=60)[None] * 1.0)
            assert found == pytest.approx(value, abs=0.02 if metric == "spearman" and len(set(rows)) < 60 else 1e-9)


def share_called_different(seeds, seed_effect, row_effect=0.0, lead=0.0, trials=1500, rows=200):
    """Rows differ in difficulty; a run has a skill of its own; and an arm may suit some rows and not others."""
    generator, called = np.random.default_rng(0), 0
    for _ in range(trials):
        skill = generator.normal(1, 1.5, rows) + generator.normal(0, row_effect, (2, 1, rows))
        skill = skill + generator.normal(0, seed_effect, (2, seeds, 1)) + generator.normal(0, 0.7, (2, seeds, rows))
        skill[0] += lead
        runs = [RowSums(right[:, None] / rows, lambda sums: sums[:, 0]) for right in (skill > 0).reshape(-1, rows)]
        first, second = np.split(resampled_scores(runs, 100), 2)
        low, high = paired_interval(first - second)
        called += not low <= 0 <= high
    return called / trials


@pytest.mark.parametrize(("seeds", "seed_effect", "row_effect"), [(3, 0.2, 0), (5, 0.4, 0), (5, 0.2, 0.5), (10, 0, 1)])
def test_equal_arms_are_called_different_about_one_time_in_twenty(seeds, seed_effect, row_effect):
    assert 0.03 <= share_called_different(seeds, seed_effect, row_effect) <= 0.07


def test_and_less_often_where_seeds_differ_only_by_luck_on_single_rows():
    assert 0.005 <= share_called_different(3, 0) <= 0.05


def test_seeds_that_tie_leave_the_uncertainty_of_the_rows():
    true = ["a", "b"] * 16
    first, second = (
        [label if row not in wrong else "x" for row, label in enumerate(true)] for wrong in ({0, 1, 2}, {3, 4, 5})
    )
    runs = [row_sums(Classes(labels=("a", "b")), "accuracy", true, each) for each in (true, true, first, second)]
    scores = resampled_scores(runs)
    low, high = paired_interval(scores[:2] - scores[2:])
    assert high - low >= 2 * 1.95 * (scores[:2] - scores[2:]).mean(axis=0)[1:].std()


def test_a_real_lead_is_found():
    assert share_called_different(5, 0.05, lead=0.5, trials=100) > 0.9


def test_mcnemars_exact_test():
    true, arm, baseline = "a" * 14, "a" * 9 + "b" + "aabb", "b" * 9 + "a" + "aabc"
    assert mcnemar(true, arm, baseline) == {"wins": 9, "losses": 1, "p": pytest.approx(2 * (1 + 10) / 2**10)}
    assert mcnemar(true, arm, arm)["p"] == 1


def compared(schema, metric, true, seeds=3, **arms):
    costs = dict.fromkeys(("training_seconds", "mean_spans", "parameters", "trained_parameters"), 1)
    runs = {
        name.replace("_", "-"): [{"seed": seed, "predictions": answers, **costs} for seed in range(seeds)]
        for name, answers in arms.items()
    }
    return verdict(summarise(schema, metric, true, runs)["differences"], metric)


def test_the_verdict_credits_spans_only_with_their_own_gain():
    schema, true = Classes(labels=("a", "b")), ["a", "b"] * 50
    said = compared(schema, "accuracy", true, plain=["a"] * 100, no_segmentation=true, lasa=true)
    assert said.startswith("LaSA is better than the plain encoder (accuracy +50.0, 95% interval +40.")
    assert "no measurable difference between LaSA and the same head without segmentation" in said
    assert "nothing shows that the spans do." in said
    assert compared(schema, "accuracy", true, 1, plain=true, lasa=true).startswith("One seed cannot tell")


@pytest.mark.parametrize(("right_rows", "outcome"), [(100, "better"), (0, "worse"), (50, None)])
def test_the_verdict_names_the_control_where_it_differs_from_the_plain_encoder(right_rows, outcome):
    schema, true = Classes(labels=("a", "b")), ["a"] * 100
    half, control = (["a"] * right + ["b"] * (100 - right) for right in (50, right_rows))
    said = compared(schema, "accuracy", true, plain=half, no_segmentation=control, lasa=half)
    if outcome:
        assert f"The same head without segmentation is {outcome} than the plain encoder" in said
    else:
        assert said.count("the plain encoder") == 1


def test_the_verdict_names_the_arms_that_were_added():
    schema, true = Classes(labels=("a", "b")), ["a", "b"] * 50
    assert "Arm adapted is worse than the plain encoder" in compared(
        schema, "accuracy", true, plain=true, lasa=true, adapted=["a"] * 100
    )


def test_a_larger_error_is_worse():
    true = list(map(float, range(50)))
    said = compared(Regression(), "rmse", true, plain=true, lasa=[2 * value for value in true])
    assert said.startswith("LaSA is worse than the plain encoder (rmse +28.43,")

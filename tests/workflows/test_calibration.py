import pytest
import torch
from datasets import Dataset
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score

from lasa_hf.data.descriptions import in_words
from lasa_hf.data.rows import make_rows
from lasa_hf.data.splitting import deal_folds
from lasa_hf.tasks import Classes, MultiLabel
from lasa_hf.train.calibration import calibrate
from lasa_hf.train.recipes.few_labels.leave_one_out import leave_one_out
from lasa_hf.train.recipes.few_labels.vectors import Points

CLASSES, SETS = (kind(labels=("a", "b", "c")) for kind in (Classes, MultiLabel))


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("factor", [0.25, 4])
def test_the_true_scale_is_found_and_the_prior_is_left_alone(factor):
    logits, prior = torch.randn(3000, 3) * 2, torch.tensor([1.0, 0, -1])
    targets = torch.eye(3)[torch.distributions.Categorical(logits=logits + prior).sample()]
    calibration = calibrate(CLASSES, factor * logits + prior, targets, prior)
    assert calibration.scale == pytest.approx(1 / factor, rel=0.1)
    torch.testing.assert_close(calibration(prior), prior)


def test_a_few_right_answers_do_not_make_a_model_certain():
    assert calibrate(CLASSES, 2 * torch.eye(3), torch.eye(3), torch.zeros(3)).scale < 2


@pytest.mark.parametrize(("rows", "scale"), [(30, 1), (3000, 1.3)])
def test_a_firm_scale_gives_way_only_to_many_rows(rows, scale):
    logits = torch.randn(rows, 3)
    chances = (1.3 * logits).softmax(1)
    assert calibrate(CLASSES, logits, chances, torch.zeros(3), firm=True).scale == pytest.approx(scale, rel=0.03)
    assert calibrate(CLASSES, logits, chances, torch.zeros(3)).scale > 1.2


def test_thresholds_bring_rare_labels_out_and_fold_into_the_layer():
    inputs, layer = torch.randn(2000, 3), torch.nn.Linear(3, 3).requires_grad_(False)
    layer.weight.copy_(torch.eye(3))
    layer.bias.copy_(torch.tensor([-2.0, -3, -4]))
    targets = layer(inputs).sigmoid().bernoulli()
    before = layer(inputs)
    calibration = calibrate(SETS, before, targets, torch.zeros(3))
    calibration.fold_into(layer)
    torch.testing.assert_close(layer(inputs), calibration(before))
    assert f1_score(targets, layer(inputs) > 0, average="macro") > f1_score(targets, before > 0, average="macro") + 0.1


def test_leaving_one_out_equals_fitting_without_it():
    targets = torch.eye(3).repeat(5, 1)
    vectors = torch.randn(15, 8) + targets @ torch.randn(3, 8)
    logits, _ = leave_one_out(Points([{}] * 15, vectors, targets), list(range(15)))
    unit = torch.nn.functional.normalize(vectors - vectors.mean(0), dim=1)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.75).fit(unit[1:], targets[1:] - 1 / 3)
    expected = torch.tensor(ridge.predict(unit[:1])[0]).float()
    torch.testing.assert_close(logits[0] / logits[0].norm(), expected / expected.norm(), atol=1e-4, rtol=0)


def test_folds_spread_each_class_keep_copies_together_and_leave_out_a_lone_text():
    rows = {"text": ["1", "2", "3", "x", "X ", "y", "lone"], "label": [*"aaabbbc"]}
    dealt = deal_folds(make_rows(Dataset.from_dict(rows)), CLASSES, 3, seed=0)
    folds = {row: number for number, fold in enumerate(dealt) for row in fold}
    assert {folds[0], folds[1], folds[2]} == {0, 1, 2}
    assert folds[3] == folds[4] != folds[5]
    assert 6 not in folds


@pytest.mark.parametrize(
    ("name", "words"),
    [
        *[(name, "") for name in ("0", "-1", "LABEL_3", "class B", "c12", "__label__7")],
        ("card_arrival", "card arrival"),
        ("CardArrival", "Card Arrival"),
        ("__label__sci/tech", "sci tech"),
        ("好", "好"),
    ],
)
def test_names_as_words(name, words):
    assert in_words(name) == words

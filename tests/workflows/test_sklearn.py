import gc
import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from lasa_hf import LaSAError
from lasa_hf.sklearn import LaSAClassifier
from lasa_hf.workflows import load
from tests.workflows import samples

ROWS = samples.topics(6)
TEXTS, TOPICS = [row["text"] for row in ROWS], [row["label"] for row in ROWS]
# The others fit on a matrix of numbers.
CHECKS = """check_estimator_cloneable check_estimator_tags_renamed check_valid_tag_types check_estimator_repr
check_no_attributes_set_in_init check_do_not_raise_errors_in_init_or_set_params check_mixin_order check_set_params
check_parameters_default_constructible check_get_params_invariance check_estimators_unfitted
check_classifiers_regression_target check_requires_y_none check_supervised_y_no_nan"""


@pytest.fixture
def classifier(encoder_folder):
    return LaSAClassifier(encoder_folder(), arguments={"max_steps": 2})


@pytest.mark.parametrize("check", CHECKS.split())
def test_it_passes_the_estimator_checks_that_apply_to_text(check):
    getattr(estimator_checks, check)("LaSAClassifier", LaSAClassifier())


@pytest.mark.parametrize("labels", [[-1, 10, 2], ["a", "A", "N/A"], [True, False, True], [2.0, 0.0, 1.0]])
def test_labels_keep_their_type_and_their_columns(classifier, labels):
    y = np.array(labels * 6)
    assert classifier.fit(pd.Series(TEXTS, index=range(50, 68)), y) is classifier
    predicted, probabilities = classifier.predict(TEXTS), classifier.predict_proba(np.array(TEXTS))
    assert classifier.classes_.tolist() == sorted(set(labels))
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())
    assert classifier.classes_[probabilities.argmax(1)].tolist() == y.tolist()
    assert probabilities.sum(1) == pytest.approx(1)


def test_it_works_in_a_pipeline_and_a_search(classifier):
    frame = pd.DataFrame({"id": range(len(TEXTS)), "body": TEXTS})
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["body"])), classifier)
    assert cross_val_score(pipeline, frame, TOPICS, cv=2, error_score="raise").min() > 0.8
    grid = {"lasaclassifier__batch_size": np.array([4])}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise").fit(frame, TOPICS)
    assert search.score(frame, TOPICS) > np.log(1 / 3)


def test_fitting_leaves_the_generator_that_draws_the_splits_alone(classifier):
    splitter = ShuffleSplit(3, test_size=3)
    np.random.seed(0)
    expected = [test.tolist() for _, test in splitter.split(TEXTS)]
    np.random.seed(0)
    used = cross_val_score(classifier, TEXTS, TOPICS, cv=splitter, scoring=lambda _, X, y: TEXTS.index(X[0]))
    assert used.tolist() == [TEXTS.index(TEXTS[test[0]]) for test in expected]


def test_a_pickle_and_a_saved_folder_outlive_the_estimator(classifier, tmp_path):
    fitted = clone(classifier).set_params(recipe="standard").fit([*TEXTS, " "], [0, 1, 2] * 6 + [2])
    expected, folder = fitted.predict_proba([*TEXTS, ""]), Path(str(fitted.model_))
    assert expected[-1] == pytest.approx([6 / 19, 6 / 19, 7 / 19])
    joblib.dump(fitted, tmp_path / "model.joblib")
    fitted.save(tmp_path / "saved")
    with pytest.raises(LaSAError, match="exists already"):
        fitted.save(tmp_path)
    with pytest.raises(NotFittedError):
        clone(fitted).save(tmp_path / "unfitted")
    del fitted
    gc.collect()
    assert not folder.exists()

    assert joblib.load(tmp_path / "model.joblib").predict_proba([*TEXTS, ""]) == pytest.approx(expected)
    assert [row["label"] for row in load(tmp_path / "saved")(TEXTS)] == expected[:-1].argmax(1).tolist()
    report = json.loads((tmp_path / "saved/training.json").read_text())
    assert (report["training"]["rows"], report["rows"]) == (len(TEXTS), 0)


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["good", None], "row 2: expected a text, not None"), (np.zeros((2, 3)), r"shape is \(2, 3\)"), ("ab", "shape")],
)
def test_what_is_no_text_is_refused(classifier, texts, message):
    with pytest.raises(LaSAError, match=message):
        classifier.fit(texts, [0, 1])

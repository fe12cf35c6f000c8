"""The figure that training reports is one for the saved model, from rows that can give it."""

import random
import shutil
import string

import pandas as pd
import pytest

from lasa_hf.data import load_data
from lasa_hf.quality import estimating
from lasa_hf.quality.extrapolating import extrapolate, gain_from
from lasa_hf.tasks import Classes, Entities
from lasa_hf.train.likeness import Extent, Likeness
from lasa_hf.train.options import Options
from lasa_hf.train.recipes.few_labels import recipe as few_labels
from lasa_hf.train.start import Start
from lasa_hf.workflows import review, train
from lasa_hf.workflows.training import load_config, plan_run
from tests import tiny
from tests.workflows import samples
from tests.workflows.samples import topics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BRIEF = {"max_steps": 2, "bf16": False, "save_strategy": "no"}


@pytest.fixture(autouse=True)
def small_dictionary(monkeypatch):
    monkeypatch.setattr("lasa_hf.LaSATokenizer._default_dictionary", staticmethod(tiny.dictionary))


@pytest.fixture(scope="module")
def encoder(steady_base):
    return steady_base().removesuffix("base") + "plain"


def letters(count, seed):
    generator = random.Random(seed)
    texts = (" ".join(generator.sample(string.ascii_lowercase, 12)) for _ in range(count))
    return [{"text": text, "label": ("good", "bad")[number % 2]} for number, text in enumerate(texts)]


OLD, NEW = letters(12, seed=0), letters(6, seed=1)


@pytest.fixture(scope="module")
def first(once, encoder):
    @once
    def make(folder):
        train(load_data(OLD, validation=letters(2, seed=9)), encoder, folder / "first", **BRIEF)
        return folder / "first"

    return make()


def planned(data, model, unlabelled=None, **reading):
    data = load_data(data, validation_share="auto", **reading)
    return plan_run(data, Start(model), Options(), load_config(model), unlabelled)


def in_folds(plan):
    return {plan.rows[row]["text"] for fold in plan.folds for row in fold}


def texts(rows):
    return {row["text"] for row in rows}


def test_near_copies_count_once_and_do_not_give_the_label_away(encoder, tmp_path):
    rows = [row | {"text": form.format(row["text"])} for row in letters(20, 0) for form in ("{}", "a {}", "{} the")]
    report = train(rows, encoder, tmp_path, **BRIEF | {"max_steps": 30, "learning_rate": 0.01})
    assert (report["rows"], report["training"]["rows"]) == (20, 60)
    assert report["interval"][0] < 0.5


def test_rows_that_the_first_model_has_seen_give_no_figure(first, tmp_path):
    report = train(OLD, first, tmp_path, **BRIEF)
    assert (report["rows"], report["metrics"]["accuracy"], report["interval"]) == (0, None, None)
    card = (tmp_path / "README.md").read_text()
    assert "no score. The model that training started from has seen the rows" in card
    assert "model-index" not in card
    assert "did not see" not in card


def test_only_new_rows_are_scored_in_each_generation(first, tmp_path):
    greeted = [row | {"text": f"Re: {row['text'].upper()}!"} for row in OLD]
    assert train(greeted + NEW, first, tmp_path, **BRIEF)["rows"] == len(NEW)
    newest = letters(6, seed=2)
    assert in_folds(planned(OLD + NEW + newest, tmp_path)) == texts(newest)
    assert texts(planned(newest, tmp_path, validation=[*OLD, *letters(2, 3)]).data.scored) == texts(letters(2, 3))


def test_the_record_holds_no_text(first):
    assert not [file.name for file in first.iterdir() if OLD[0]["text"].encode() in file.read_bytes()]


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs"])
def test_without_a_record_only_validation_data_gives_a_figure(first, tmp_path, content):
    record = shutil.copytree(first, tmp_path / "first") / "seen_rows.json"
    record.unlink() if content is None else record.write_bytes(content)
    assert len(planned(OLD, record.parent, validation=NEW).data.scored) == len(NEW)
    report = train(NEW, record.parent, tmp_path / "second", **BRIEF)
    assert "does not record which rows it has seen" in report["unscored"]
    assert not (tmp_path / "second/seen_rows.json").exists()


def test_a_new_label_alone_is_no_figure_for_the_model(first):
    assert not planned([row | {"label": "film"} for row in NEW], first).folds


def test_hard_rows_train_and_audit_rows_score_round_after_round(first, encoder, tmp_path):
    pool = letters(30, seed=4)
    truth, known = {row["text"]: row["label"] for row in OLD + pool}, [pd.DataFrame(OLD), pd.DataFrame(pool)[["text"]]]

    def labelled(listed):
        return pd.DataFrame([row | {"label": truth[row["text"]]} for row in listed])

    listed = review(first, known, rows=4, audit=6)
    audit, hard = ([row for row in listed if row["reason"] == reason] for reason in ("audit", "worth labelling"))
    assert [(row["suggested"], row["score"]) for row in audit] == [(None, None)] * 6
    assert len(texts(audit + hard)) == 10
    assert texts(audit) < texts(row for row in review(first, known, rows=9) if row["reason"] == "audit")
    assert in_folds(planned([*known, labelled(row for row in listed if row not in audit)], encoder)) == texts(OLD)

    known.append(labelled(listed))
    report = train(known, encoder, tmp_path, **BRIEF)
    assert (report["rows"], report["training"]["rows"], "estimate" in report) == (6, 16, False)
    assert "the audit rows" in (tmp_path / "README.md").read_text()
    second = review(tmp_path, known, rows=4, audit=6)
    assert "audit" not in {row["reason"] for row in second}
    for model in (encoder, tmp_path):
        assert texts(planned([*known, labelled(second)], model).data.scored) == texts(audit)
    assert texts(planned(labelled(listed), first).data.scored) == texts(audit)


def test_predictions_train_and_are_scored_once_their_scores_are_removed(encoder):
    predicted = pd.DataFrame(NEW).assign(score=0.9)
    assert in_folds(planned([pd.DataFrame(OLD), predicted], encoder)) == texts(OLD)
    assert in_folds(planned([pd.DataFrame(OLD), predicted.drop(columns="score")], encoder)) == texts(OLD + NEW)


def test_a_review_of_the_release_opens_and_is_not_scored(encoder, tmp_path):
    (tmp_path / "review.csv").write_text(
        '"text","label","suggested","score","current","reason","place","lasa_id"\n'
        '"good city","good","bad",0.51,"","worth labelling","line 1","t0"\n'
        '"bad york","bad","bad",0.52,"","worth labelling","line 2","t1"\n',
        encoding="utf-8-sig",
    )
    plan = planned([pd.DataFrame(OLD), tmp_path / "review.csv"], encoder)
    assert (len(plan.rows), in_folds(plan)) == (14, texts(OLD))


def test_entities_get_an_interval_and_no_fold_sees_its_rows_through_a_teacher(steady_base, tmp_path, monkeypatch):
    rows, learned = samples.rows("entities", 6), []
    monkeypatch.setattr(estimating, "taught_by_model", lambda plan: learned.append(texts(plan.rows)) or plan)
    report = train(rows, steady_base(), tmp_path, unlabelled=["Bob moved to york"], **BRIEF)
    assert report["rows"] == 6 <= report["training"]["rows"]
    assert report["interval"][0] <= report["metrics"]["entity_f1"] < report["interval"][1]
    assert [sum(text in each for each in learned) for text in texts(rows)] == [2] * 6


def test_the_folds_cut_long_texts_as_the_saved_model_did(encoder, tmp_path, monkeypatch):
    judged = []
    monkeypatch.setattr(Likeness, "extent", lambda _: judged.append(1) or Extent.SENTENCE)
    assert train(NEW, encoder, tmp_path, max_length=10, **BRIEF)["rows"] == len(NEW)
    assert len(judged) == 1


def test_the_frozen_encoder_does_not_speak_for_a_model_that_training_has_ruined(encoder, tmp_path, monkeypatch):
    def ruin(self, model, finish=few_labels.FewLabelsRecipe.finish):
        finish(self, model)
        model.classifier.output.weight.data.neg_()

    monkeypatch.setattr(few_labels, "MANY_LABELS", 2)
    monkeypatch.setattr(few_labels.FewLabelsRecipe, "finish", ruin)
    assert train(topics(3), encoder, tmp_path, **BRIEF)["metrics"]["accuracy"] < 0.5


@pytest.mark.parametrize(("right", "least", "most"), [(40, 0.4, 0.4), (50, 0.5, 0.5), (80, 0.81, 0.85), (100, 1, 1)])
def test_more_rows_help_only_a_model_that_has_learned_something(right, least, most):
    task, true = Classes(labels=("a", "b")), ["a", "b"] * 50
    scores = task.score(true, true[:right] + true[right:][::-1])
    raised = extrapolate(task, true, scores, gain_from(1.5))
    assert least <= round(raised["metrics"]["accuracy"], 6) <= most
    assert raised["classes"]["a"] == pytest.approx(
        dict.fromkeys(("precision", "recall", "f1"), raised["metrics"]["accuracy"]) | {"support": 50}
    )


def test_extrapolated_metrics_agree_with_each_other():
    true = [[{"start": at, "end": at + 1, "label": "X"} for at in range(8)]]
    scores = Entities(labels=("X",)).score(true, [[*true[0][:3], {"start": 9, "end": 12, "label": "X"}]])
    f1, precision, recall = extrapolate(Entities(), true, scores, 1.3)["metrics"].values()
    assert 0.5 < f1 == pytest.approx(2 / (1 / precision + 1 / recall))

"""Copies and near-copies of a text stay on one side of every split, and count once."""

import csv

import pytest

from lasa_hf.data import load_data
from lasa_hf.data.copies import find_copies
from lasa_hf.data.rows import column
from lasa_hf.data.splitting import deal_folds
from lasa_hf.tasks import Classes
from tests.processes import ROOT

with open(ROOT / "examples/reviews.csv", encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))[:40]
NOTICE = (
    "This message is confidential, and meant for its addressee alone. If you have received it in error, tell the "
    "sender at once and delete every copy. Any views in it are the author's own, and bind nobody else."
)


def copies(texts, labels=None):
    return find_copies([texts], labels or ["a"] * len(texts), Classes())


def variants(*forms):
    return [row | {"text": form.format(row["text"], at), "of": at} for at, row in enumerate(ROWS) for form in forms]


@pytest.mark.parametrize(
    "forms",
    [
        ("{}", "Re: {}", "{} Thanks"),
        ("Re: {}", "{} Thanks"),
        ("{}", " “{}”!! "),
        ("[#81{1}] {0}", "[#{1}47] {0}"),
        ("{}", f"Hello team, {{}} {NOTICE}"),
        (f"{{}} {NOTICE}",),
    ],
)
def test_a_texts_variants_are_its_copies_and_no_others(forms):
    rows = variants(*forms)
    found = copies([row["text"] for row in rows], [row["label"] for row in rows])
    assert found == [row["of"] * len(forms) for row in rows]


def test_a_typo_and_text_without_spaces():
    chinese = "这家餐厅的菜非常好吃而且服务员的态度也很热情"
    texts = [
        "My parcel has still not arrived today",
        "my parcel has stil not arrived today",
        chinese,
        f"回复：{chinese}",
    ]
    assert copies([*texts, "", "?", "!", "\ud800"]) == [0, 0, 2, 2, 4, 5, 6, 7]


def test_similar_texts_with_other_labels_are_no_copies_but_equal_ones_are():
    texts = [f"I would {word}recommend this hotel to my friends" for word in ("", "not ", "")]
    assert copies(texts, ["good", "bad", "bad"]) == [0, 1, 0]


def test_both_texts_of_a_pair_have_to_be_alike():
    assert find_copies([[NOTICE] * 3, ["Is it secret?", "Who wrote it?", "is it secret"]], "aaa", Classes()) == [
        0,
        1,
        0,
    ]


def test_every_split_keeps_them_together():
    rows = variants("{}", "Re: {}", "{} Thanks")
    of = {row["text"]: row["of"] for row in rows}
    data = load_data(rows, label="label", text="text")
    train, held_out, scored = (
        [of[text] for text in column(x, "text")] for x in (data.train, data.validation, data.scored)
    )
    assert set(train).isdisjoint(held_out)
    assert (len(held_out), scored) == (3 * len(scored), sorted(set(held_out)))
    whole = load_data(rows, label="label", text="text", validation_share="auto")
    assert sorted(at for fold in deal_folds(whole.train, whole.kind, 3, 0) for at in {row // 3 for row in fold}) == [
        *range(40)
    ]


def test_validation_rows_that_also_train_are_not_scored():
    held_out = [*ROWS[30:], ROWS[30], ROWS[0] | {"text": f"Re: {ROWS[0]['text']}"}]
    with pytest.warns(UserWarning, match="1 of the 12 held-out rows also occurs"):
        data = load_data(ROWS[:30], validation=held_out)
    assert column(data.scored, "text") == [row["text"] for row in ROWS[30:]]

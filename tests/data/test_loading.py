"""Folders, data sets and the held-out sample."""

from collections import Counter
from contextlib import nullcontext

import datasets
import pytest
from datasets import Dataset, DatasetDict

from lasa_hf.data import load_data
from tests.data.helpers import content, labelled, write

pytestmark = pytest.mark.filterwarnings("error")


def csv(prefix, rows=4):
    return "text,label\n" + "".join(f"{prefix} row {n},{'ab'[n % 2]}\n" for n in range(rows))


def first_words(split):
    return {text.split()[0] for text in split["text"]}


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "dev.csv", "test.csv"),
        ("reviews_train.csv", "reviews_valid.csv", "reviews_test.csv"),
        ("eng.train", "eng.testa", "eng.testb"),
        ("data/train-00000-of-00001.csv", "data/validation-00000-of-00001.csv", "data/test-00000-of-00001.csv"),
    ],
)
def test_a_folder_of_splits(tmp_path, names):
    for name, prefix in zip(names, ("first", "second", "third"), strict=True):
        write(tmp_path, name, csv(prefix))
    write(tmp_path, "README.md", "About the training data")
    data = load_data(tmp_path)
    assert (first_words(data.train), first_words(data.validation)) == ({"first"}, {"second"})
    assert first_words(load_data(tmp_path, validation="test").validation) == {"third"}


def test_shards_are_joined_and_the_test_split_stays_unread(tmp_path):
    write(tmp_path, "train-00000-of-00002.csv", csv("first"))
    write(tmp_path, "train-00001-of-00002.csv", csv("second"))
    write(tmp_path, "test.csv", b"\xff\0 unreadable")
    data = load_data(tmp_path)
    assert (len(data.train), len(data.validation)) == (6, 2)


def test_several_validation_splits(tmp_path):
    for name in ("train", "dev_matched", "dev_mismatched"):
        write(tmp_path, f"{name}.csv", csv(name))
    with pytest.raises(ValueError, match=r"'dev_matched', 'dev_mismatched'.*`validation`"):
        load_data(tmp_path)
    for choice in ("dev_mismatched", tmp_path / "dev_mismatched.csv"):
        assert first_words(load_data(tmp_path, validation=choice).validation) == {"dev_mismatched"}


def test_hub_data_sets_and_saved_ones(tmp_path, monkeypatch):
    rows = labelled("abababab")
    splits = DatasetDict(train=Dataset.from_list(rows[:6]), validation=Dataset.from_list(rows[6:]))

    def load_dataset(name, config):
        if (name, config) != ("org/reviews", "en"):
            raise ValueError("Config name is missing.")
        return splits

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    splits.save_to_disk(tmp_path)
    for data in (load_data("org/reviews", config="en"), load_data(tmp_path), load_data(splits)):
        assert (content(data.train), content(data.validation)) == (rows[:6], rows[6:])
    with pytest.raises(ValueError, match=r"did not load as a Hub data set.*`config`"):
        load_data("org/reviews")
    for mistyped in ("tickets", "org/tickets.csv"):
        with pytest.raises(FileNotFoundError, match="does not exist"):
            load_data(mistyped)


def test_a_sorted_file_with_small_classes():
    rows = labelled(["large"] * 200 + [f"small {n // 4}" for n in range(120)] + ["single"])
    with pytest.warns(UserWarning, match="1 label with a single row: 'single'"):
        data, again, other = (load_data(rows, validation_share=0.1, seed=seed) for seed in (1, 1, 2))
    assert Counter(data.validation["label"]) == {"large": 20} | {f"small {n}": 1 for n in range(30)}
    assert sorted([*data.train["text"], *data.validation["text"]]) == sorted(row["text"] for row in rows)
    assert data.validation.to_list() == again.validation.to_list() != other.validation.to_list()


def test_numbers_are_held_out_over_their_whole_range():
    data = load_data(labelled([n + 0.5 for n in range(100)]), validation_share=0.1)
    assert sorted(value // 10 for value in data.validation["label"]) == list(range(10))


def test_a_rare_label_of_a_set_is_on_both_sides():
    data = load_data(labelled([["common"]] * 50 + [["common", "rare"]] * 2))
    assert [sum("rare" in names for names in split["label"]) for split in (data.train, data.validation)] == [1, 1]


def test_groups_stay_on_one_side():
    rows = [row | {"Author": f"writer {n // 5}"} for n, row in enumerate(labelled("ab" * 50))]
    data = load_data(rows, group_by="author")
    assert len(data.validation) == 20
    assert not set(data.train["group"]) & set(data.validation["group"])


def test_held_out_texts_that_occur_in_training():
    validation = [{"text": "Text  Number 1", "label": "b"}, {"text": "new", "label": "a"}]
    with pytest.warns(UserWarning, match="1 of the 2 held-out rows also occurs in training"):
        load_data(labelled("abab"), validation=validation)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (labelled("aaaa"), {}, "only 'a'"),
        (labelled("abcdefghijkl"), {}, "a label of their own"),
        ([row | {"by": "one"} for row in labelled("abab")], {"group_by": "by"}, "Nothing can be held out"),
        (labelled("abab"), {"validation_share": 1}, "between 0 and 1"),
        (labelled("abab"), {"validation": labelled("ab"), "group_by": "text"}, "`validation` replaces it"),
    ],
)
def test_data_that_cannot_be_trained_on(rows, options, message):
    with pytest.raises(ValueError, match=message):
        load_data(rows, **options)


def test_label_counts_are_those_of_the_training_rows():
    assert "Labels: 'a' (8), 'b' (8) in training" in str(load_data(labelled("ab" * 10)))


@pytest.mark.parametrize("task", ["tagging", "entities"])
@pytest.mark.parametrize("tags", [["B-X O O", "B-Y O O"], ["O O O", "B-X O O"], ["B-X B-Y O", "B-Z O O", "B-X I-X O"]])
def test_a_few_rows_of_entities_are_enough(task, tags):
    with nullcontext() if "O O O" not in tags else pytest.warns(UserWarning, match="held-out rows hold no entity"):
        data = load_data(labelled(tags), task=task)
    assert (len(data.train), len(data.validation)) == (len(tags) - 1, 1)
    assert any(data.kind.classes_in(answer) for answer in data.train["label"])


@pytest.mark.parametrize("task", ["tagging", "entities"])
def test_a_single_document_is_cut_between_sentences(task):
    words = [word for n in range(10) for word in ("Ann", f"Lee{n}", "left", ".")]
    with pytest.warns(UserWarning, match="single document, so its end is held out"):
        data = load_data([{"tokens": words, "tags": ["B-PER", "I-PER", "O", "O"] * 10}], task=task)
    first, last = data.train[0], data.validation[0]
    if task == "tagging":
        assert (first["text"], last["text"], len(last["label"])) == (words[:32], words[32:], 8)
    else:
        assert first["text"] + last["text"] == " ".join(words)
        assert [last["text"][each["start"] : each["end"]] for each in last["label"]] == ["Ann Lee8", "Ann Lee9"]


def test_a_single_short_row_cannot_score_itself():
    with pytest.warns(UserWarning, match="leaves them out of its scores"):
        data = load_data([{"text": "Ann left", "entities": [[0, 3, "PER"]]}])
    assert data.train.to_list() == data.validation.to_list()
    with pytest.raises(ValueError, match="no entities"):
        load_data(labelled(["O O O", "O O O"]))

"""Classifying texts that are longer than the model's length."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, pipeline

from lasa_hf import LaSAError
from lasa_hf.core.whole_text_lasa import fitting_windows
from lasa_hf.core.windows_lasa import WINDOW_LENGTH, merge_windows, placed_windows
from lasa_hf.data import load_data
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.tasks import Classes, MultiLabel, Regression
from lasa_hf.train import likeness
from lasa_hf.train.long_texts import windowed
from lasa_hf.workflows import evaluate, load, predict, train
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore:The dictionary covers")

ONE = "single_label_classification"


def filler(sentences, seed=0):
    generator = random.Random(seed)
    return "".join(" ".join(generator.choices(samples.FILLERS, k=7)) + ".\n" for _ in range(sentences))


def with_length(folder, copy, length):
    path = Path(shutil.copytree(folder, copy), "tokenizer_config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {WINDOW_LENGTH: length}))
    return str(copy)


@pytest.fixture(scope="module")
def topics(trained, tmp_path_factory):
    """A multi-label model, to which the filler means no label."""
    return with_length(trained("multi-label")[0], tmp_path_factory.mktemp("windows") / "model", 30)


def text_windows(text, length):
    placed = list(placed_windows(text, length))
    assert all(text.startswith(window, start) for start, window in placed)
    return [window for _, window in placed]


def test_windows_are_sentences():
    text = "Dear Dr. Lee, thanks for writing! my card is lost again. The bank was closed\n"
    text += "これは一つの文です、とても長い文です。Bye."
    assert text_windows(text, 20) == [
        "Dear Dr. Lee, thanks for writing!",
        "my card is lost again.",
        "The bank was closed",
        "これは一つの文です、とても長い文です。Bye.",
    ]
    assert text_windows(text, 1000) == [text]


@given(
    st.lists(st.sampled_from([" ", " ", " ", " ", " ", " ", ". ", "\n", " " * 400, ""]), max_size=150),
    st.integers(1, 500),
)
def test_no_word_is_lost_and_little_is_read_twice(gaps, length):
    text = "".join(f"w{number}{gap or ' '}" for number, gap in enumerate(gaps))
    windows = text_windows(text, length)
    assert set(text.split()) <= {word for window in windows for word in window.split()}
    assert sum(map(len, windows)) <= 4 * len(text)
    assert all(0 < len(window) <= max(300, length) for window in windows)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_every_window_fits_the_model(base_folder, architecture):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture), model_max_length=12)
    text = "xyzzy" * 15 + " 😀" * 40
    windows = list(fitting_windows(tokenizer, text, 1000))
    assert "".join(window for window, _ in windows) == text
    assert all(inputs["input_ids"] == tokenizer(window)["input_ids"] for window, inputs in windows)


def test_one_sure_window_counts_against_many_unsure_ones_and_not_against_many_sure_ones():
    unsure, sure, other = [1.0, 0.0], [0.0, 8.0], [7.5, 0.0]
    assert merge_windows(np.array([unsure] * 1000 + [sure]), ONE).tolist() == sure
    assert merge_windows(np.array([other] * 3 + [sure]), ONE).argmax() == 0
    assert merge_windows(np.array([[2.0, 2.0]] * 2), ONE).tolist() == [2, 2]
    assert merge_windows(np.array([[1.0], [3.0]]), "regression").tolist() == [2]
    assert merge_windows(np.array([[-5, 2], [1, -5]]), "multi_label_classification").tolist() == [1, 2]


@pytest.mark.filterwarnings("error:.*got cut")
def test_topics_are_found_wherever_they_stand_and_short_texts_score_as_in_a_pipeline(topics):
    texts = [f"{filler(90)}the film was good as well in york", "bad city", f"the bad city was in or to.\n{filler(90)}"]
    rows = list(predict(topics, [*texts, "good " * 38, " " * 300_000]))
    assert ["good" in rows[0]["label"], "city" in rows[2]["label"]] == [True, True]
    for row in rows[1], rows[3]:
        ranked = pipeline("text-classification", topics)(row["text"], top_k=len(row["label"]))
        assert row["score"] == pytest.approx([item["score"] for item in ranked], rel=1e-5)
    assert (
        evaluate(topics, [{"text": row["text"], "labels": row["label"]} for row in rows])["metrics"]["exact_match"]
        == 1
    )


def test_the_work_is_linear(topics):
    model, pieces = load(topics), []
    model.model.register_forward_pre_hook(lambda *call: pieces.append(call[2]["input_ids"].numel()), with_kwargs=True)
    work = []
    for count in (600, 2400):
        model(filler(count))
        work.append(sum(pieces))
        pieces.clear()
    assert work[1] / work[0] == pytest.approx(4, rel=0.05)


def test_a_damaged_setting(topics, tmp_path):
    with pytest.raises(LaSAError, match="has to be a number of characters"):
        load(with_length(topics, tmp_path / "copy", "30"))("good")


class TestTraining:
    @pytest.fixture
    def windows(self, trained, monkeypatch):
        """What is trained on, with counts of words for the encoder's vectors."""

        def counts(predictor, rows):
            vectors = np.stack([np.bincount(row["input_ids"], minlength=len(predictor.tokenizer)) for row in rows])
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

        def run(task, texts, labels, max_length=40):
            predictor = TorchBackend.load(trained("classes")[0])
            predictor.task, predictor.tokenizer.model_max_length = task(("text",)), max_length
            examples, _ = windowed(predictor, Dataset.from_dict({"text": texts, "label": labels}))
            return {name: examples.to_dict()[name] for name in ("text", "label")}, predictor.tokenizer.init_kwargs[
                WINDOW_LENGTH
            ]

        monkeypatch.setattr(likeness, "mean_vectors", counts)
        return run

    def test_short_texts_stay_and_set_the_windows_length(self, windows):
        texts = ["good", "the film was bad", "bad city"]
        assert windows(Classes, texts, list("abb")) == ({"text": texts, "label": list("abb")}, 8)

    @pytest.mark.parametrize("task", [Classes, MultiLabel])
    def test_a_label_about_a_part_trains_on_that_part(self, windows, task):
        topics = {"x": "good city " * 10, "y": "bad york " * 11}
        labels = list("xy" * 5)
        texts = [f"{filler(20, n)}{topics[name]}\n{filler(n, -n)}" for n, name in enumerate(labels)]
        answers = labels if task is Classes else [[name] for name in labels]
        assert windows(task, texts, answers) == ({"text": [topics[x].strip() for x in labels], "label": answers}, 100)

    def test_a_label_about_a_passage_trains_on_its_windows(self, windows):
        generator, words, labels = random.Random(0), {"x": "good ", "y": "bad  "}, list("xy" * 5)

        def passage(words):
            return "".join(word * 19 + "\n" for word in generator.sample(words, 5))

        # Each unrelated passage has one sentence for either label, so no single sentence tells.
        unrelated = ["".join(passage([*words.values(), *["the  "] * 3]) for _ in range(6)) for _ in labels]
        topics = [passage([words[name]] * 5) for name in labels]
        examples = windows(Classes, list(map(str.__add__, unrelated, topics)), labels, max_length=160)
        assert examples == ({"text": list(map(str.strip, topics)), "label": labels}, 480)

    def test_a_label_about_all_of_a_text_trains_on_its_windows(self, windows):
        generator = random.Random(0)
        # Each text has sentences of both kinds, and only their number tells.
        kinds = {"x": ["good "] * 5 + ["bad "] * 2, "y": ["good "] * 2 + ["bad "] * 5}
        labels = list("12" * 5)
        texts = ["\n".join(word * 19 for word in generator.sample(kinds["xy"[n % 2]], 7)) for n in range(10)]
        examples, length = windows(Classes, texts, labels)
        assert (length, " ".join(examples["text"]).split()) == (120, " ".join(texts).split())
        assert examples["label"] == [label for label in labels for _ in range(7)]

    def test_no_text_outweighs_the_others(self, windows):
        examples, _ = windows(
            Regression, [f"good first words here.\n{filler(400)}and the last words", "bad"], [1.0, 2.0]
        )
        assert examples["label"] == [1.0] * 8 + [2.0]
        assert (examples["text"][0][:10], examples["text"][7][-10:]) == ("good first", "last words")

    @pytest.mark.filterwarnings("ignore::UserWarning")
    @pytest.mark.parametrize("recipe", ["auto", "standard"])
    def test_no_recipe_cuts(self, steady_base, tmp_path, recipe):
        rows = [row | {"review": filler(10, n) + row["review"]} for n, row in enumerate(samples.rows("classes", 12))]
        settings = {"recipe": recipe, "max_steps": 1, "max_length": 40, "bf16": False}
        report = train(load_data(rows), steady_base(), tmp_path, **settings)
        assert report["training"]["truncated_rows"] == 0
        assert WINDOW_LENGTH in load(tmp_path).tokenizer.init_kwargs
        assert "in windows" in (tmp_path / "README.md").read_text()

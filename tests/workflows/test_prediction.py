import json
import tracemalloc
from contextlib import nullcontext
from itertools import chain

import pytest
import torch
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from lasa_hf.core.whole_text_lasa import shortened_pair
from lasa_hf.core.windows_lasa import window_batches
from lasa_hf.tasks import Tagging
from lasa_hf.tasks.encoding import encode_texts
from lasa_hf.tasks.tagged_words import Tagged, find_entities, given_words
from lasa_hf.train.fit import encode_examples
from lasa_hf.workflows import evaluate, predict
from tests.workflows import samples

TEXTS = ["the film was good as well", "bad", "she moved to york " * 30, "bad city", "the good city"]
ARCHITECTURES = ["bert", "roberta", "xlm-roberta"]


def found(row):
    return [(entity["label"], entity["text"], entity["start"], entity["end"]) for entity in row["entities"]]


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression"])
def test_predict_agrees_with_pipeline(trained, task):
    folder, _ = trained(task)
    rows = [{"text": text} | ({"text_pair": text[4:] + " or"} if task == "regression" else {}) for text in TEXTS]
    cutting = pytest.warns(UserWarning, match="1 row exceeded the model's length of 40")
    with cutting if task == "regression" else nullcontext():
        ours = list(predict(folder, rows, batch_size=2))
    theirs = pipeline("text-classification", folder)(rows, truncation=True, top_k=None)
    for row, ranked in zip(ours, theirs, strict=True):
        expected = [item for item in ranked if item["score"] > 0.5]
        labels, scores = (row[key] if task == "multi-label" else [row[key]] for key in ("label", "score"))
        assert labels == [item["label"] for item in expected]
        assert scores == pytest.approx([item["score"] for item in expected], rel=1e-4)


def test_tagging_agrees_with_pipeline(trained):
    folder, _ = trained("tagging")
    texts = ["  she moved to New York, Bob. 😀 as well", "Bob", "the film", "xyzzy New  York Bob"]
    theirs = pipeline("token-classification", folder, aggregation_strategy="first")(texts)
    for text, row, expected in zip(texts, predict(folder, texts), theirs, strict=True):
        assert found(row) == [(e["entity_group"], text[e["start"] : e["end"]], e["start"], e["end"]) for e in expected]
        assert [e["score"] for e in row["entities"]] == pytest.approx([e["score"] for e in expected], rel=1e-4)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_long_document_is_tagged_whole(trained, architecture):
    sentence = " she moved to new york as well Bob was in"
    expected = [
        (label, text, start + sentence.index(text), start + sentence.index(text) + len(text))
        for start in range(0, 50 * len(sentence), len(sentence))
        for label, text in (("LOC", "new york"), ("PER", "Bob"))
    ]
    folder, _ = trained("tagging", architecture)
    rows = predict(folder, [sentence * 50, {"text": ["", *sentence.split() * 50]}])
    assert [found(row) for row in rows] == [expected, expected]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_windows_own_each_piece_once(base_folder, architecture):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture), model_max_length=18)
    texts = [" ".join(map(str, range(count))) for count in range(40)]
    owned = [[] for _ in texts]
    for window in chain.from_iterable(window_batches(tokenizer, texts)):
        owned[window.row] += (window.inputs["input_ids"][position] for position in window.owned)
    assert owned == tokenizer(texts, add_special_tokens=False)["input_ids"]


@pytest.mark.parametrize("side", ["left", "right"])
def test_two_long_texts_are_cut_as_the_tokenizer_would_but_in_linear_time(base_folder, side):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(), model_max_length=16, truncation_side=side)
    short, long = ("she moved to new york xyz " * count + "as well as" for count in (9, 10))
    columns = [[short, long, long, "good"], [long, short, long, long]]
    rows, truncated = encode_texts(tokenizer, columns)
    assert truncated == 4
    for key, expected in tokenizer(*columns, truncation=True).items():
        assert [row[key] for row in rows] == expected
    assert max(map(len, shortened_pair(tokenizer, (short * 100, long * 100)))) < len(long)


def test_later_pieces_of_a_word_continue_its_entity(base_folder):
    examples = Dataset.from_dict({"text": [["U.S", "\u200b", "or"], ["\u200b"]], "label": [["B-X", "O", "O"], ["O"]]})
    tokenizer, schema = AutoTokenizer.from_pretrained(base_folder()), Tagging(labels=("O", "B-X", "I-X"))
    assert encode_examples(schema, torch.nn.Module(), tokenizer, examples)[0].to_dict()["labels"] == [
        [-100, 1, 2, 2, 0, -100]
    ]


def test_a_word_without_pieces_neither_shifts_tags_nor_breaks_an_entity(trained):
    words = ["\u200b", "she", "moved", "to", "new", "\u200b", "york", "as", "well"]
    tags = ["O"] * 4 + ["B-LOC", "I-LOC", "I-LOC", "O", "O"]
    assert evaluate(trained("tagging")[0], [{"tokens": words, "tags": tags}])["metrics"]["accuracy"] == 1


def test_brackets_in_running_text_are_no_list_of_words(trained):
    rows = predict(trained("tagging")[0], ["[1]", "['as', 'well']"], spans=True)
    assert [row["spans"] for row in rows] == [["[", "1", "]"], ["as", "well"]]


def test_each_part_of_speech_is_an_entity():
    words = given_words(["big", "red"], dict.fromkeys((0, 1), Tagged(0, 0, "ADJ", 0.5)))
    assert found({"entities": find_entities("big red", words)}) == [("ADJ", "big", 0, 3), ("ADJ", "red", 4, 7)]


def test_rows_keep_their_order_and_columns(trained, monkeypatch):
    monkeypatch.setattr("lasa_hf.predict.backends.base._CHUNK_ROWS", 7)
    rows = [row | {"label": n, "input_label": "007", "note": "a b c"} for n, row in enumerate(samples.rows("classes"))]
    for row, result in zip(rows, predict(trained("classes")[0], rows, spans=True), strict=True):
        assert " ".join(result.pop("spans")) == row["review"]
        assert 0.5 < result.pop("score") <= 1
        assert result == row | {"previous_label": row["label"], "label": row["verdict"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "good, as well\n\nbad, as well\n"),
        ("a.txt", "__label__liked good, as well\n__label__disliked bad, as well\n"),
        ("a.csv", 'Review\n"good, as well"\n"bad, as well"\n'),
        ("a.json", '["good, as well", "bad, as well"]'),
    ],
)
def test_files_of_texts_alone(trained, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    rows = predict(trained("classes")[0], tmp_path / name)
    assert [row.get("text") or row["Review"] for row in rows] == ["good, as well", "bad, as well"]


def test_a_text_that_begins_with_a_label_stays_whole(trained, tmp_path):
    (tmp_path / "a.txt").write_text("liked the film\n")
    assert next(predict(trained("classes")[0], tmp_path / "a.txt"))["text"] == "liked the film"


def test_an_empty_text_keeps_its_row(trained):
    with pytest.warns(UserWarning, match="2 rows with no text"):
        assert [row["entities"] for row in predict(trained("tagging")[0], ["", {"text": []}])] == [[], []]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.one_version
def test_memory_does_not_grow_with_the_file(trained, tmp_path, monkeypatch, name):
    monkeypatch.setattr("lasa_hf.common.decoding.MAX_DETECTED_BYTES", 1000)  # Or its buffer would be the peak.

    def peak(count):
        rows = [{"review": "good", "padding": "x" * 25_000}] * count
        samples.write_csv(tmp_path / "a.csv", rows)
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in predict(trained("classes")[0], tmp_path / name)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    trained("classes")
    assert peak(600) - peak(200) < 400 * 25_000 / 10


def test_a_plain_model_from_elsewhere_predicts_too(encoder_folder, tmp_path):
    AutoModelForSequenceClassification.from_pretrained(encoder_folder(), num_labels=3).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(encoder_folder()).save_pretrained(tmp_path)
    expected = pipeline("text-classification", str(tmp_path))("good")[0]
    assert next(predict(tmp_path, ["good"])) == pytest.approx({"text": "good"} | expected)

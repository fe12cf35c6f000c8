"""A tagger that is trained on lists of words meets running text."""

import random
import re
from pathlib import Path

import pytest
from transformers import BertTokenizer, XLMRobertaTokenizer

from lasa_hf import TermList
from lasa_hf.data import load_data
from lasa_hf.tasks.tagged_words import Tagged, given_words, without_fragments, without_strays
from lasa_hf.workflows import evaluate, predict, train
from tests import tiny

# Each script's filler words, a name of two words, and what stands between words.
SCRIPTS = {
    "roberta": (["the", "film", "was", "good", ",", "("], ["new", "york"], " "),
    "xlm-roberta": (["我", "住在", "是", "很", "大"], ["北京", "市"], ""),
    "bert": (["ฉน", "อย", "ไป", "มา"], ["กรง", "เทพ"], ""),
}


def tagger(architecture, folder):
    fillers, name, _ = SCRIPTS[architecture]
    settings = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "initializer_range": 0.02}
    encoder = tiny.save_encoder(architecture, folder / "plain", num_hidden_layers=1, **settings)
    generator, rows = random.Random(0), []
    for _ in range(60):
        words, at = generator.choices(fillers, k=5), generator.randrange(6)
        rows.append(
            {"tokens": words[:at] + name + words[at:], "tags": ["O"] * at + ["B-LOC", "I-LOC"] + ["O"] * (5 - at)}
        )
    characters = sorted(set("".join(fillers + name)))
    if architecture == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *characters, "▁北京", "北京市", "住在"]
        XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(encoder)
    elif architecture == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{each}" for each in characters)]
        BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(encoder)
    settings = {"max_steps": 120, "learning_rate": 0.01, "bf16": False, "max_length": 40, "save_strategy": "no"}
    train(load_data(rows), encoder, folder / "out", dictionary=tiny.dictionary(), **settings)
    return folder / "out", rows


@pytest.mark.parametrize("architecture", SCRIPTS)
def test_running_text_gives_the_entities_of_its_words(architecture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The card names the folder without its path.
    folder, rows = tagger(architecture, tmp_path)
    _, name, gap = SCRIPTS[architecture]
    assert evaluate(folder, rows)["metrics"]["entity_f1"] > 0.9
    texts = [gap.join(row["tokens"]).replace("( ", "(").replace(" ,", ",") for row in rows]
    assert any(text.startswith(name[0]) for text in texts)
    for running, split in zip(predict(folder, texts), predict(folder, rows), strict=True):
        assert [each["text"] for each in running["entities"]] == [
            each["text"].replace(" ", gap) for each in split["entities"]
        ]
        if gap:  # Without spaces, the score is a mean over characters and not words.
            assert running["entities"][0]["score"] == pytest.approx(split["entities"][0]["score"], abs=1e-5)

    # The card's own call reads a long text whole.
    snippet = re.search(r"```python\n(.*?)```", Path(folder, "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    long_text, printed = " ".join(texts[:20]), []
    exec(snippet.replace('"She moved to New York."', "long_text"), {"long_text": long_text, "print": printed.extend})
    found = [each["start"] for each in printed if long_text[each["start"] : each["end"]] == gap.join(name)]
    assert max(found) > 0.8 * len(long_text)


def test_fragments_are_no_entities():
    words, tags = ["Na", "(", "x", "-", "Ca", "(", "II", ")"], ["B-X", "I-X", "O", "B-X", "B-X", "I-X", "I-X", "I-X"]
    tagged = given_words(words, {word: Tagged(0, 0, tag, 1.0) for word, tag in enumerate(tags)})
    assert [word.tag for word in without_fragments(" ".join(words), tagged)] == ["O"] * 4 + tags[4:]


def test_an_entity_that_opens_with_an_inside_tag_is_dropped_unless_listed():
    words, tags = ["of", "York", "Ann", "Lee", "Kestrow"], ["I-LOC", "I-LOC", "B-PER", "I-PER", "I-ORG"]
    tagged = given_words(words, {word: Tagged(0, 0, tag, 1.0) for word, tag in enumerate(tags)})
    for terms, last in ((None, "O"), (TermList({"Kestrow": "ORG"}), "I-ORG")):
        kept = without_strays(" ".join(words), tagged, terms)
        assert [word.tag for word in kept] == ["O", "O", "B-PER", "I-PER", last]

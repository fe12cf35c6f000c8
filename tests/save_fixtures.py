"""Save tiny checkpoints of the current format with their predictions: `python -m tests.save_fixtures`.

Run it once for each new format version or head. It leaves those that exist alone.
"""

import json
import tempfile
from pathlib import Path

import torch
from transformers import AutoTokenizer

from lasa_hf import LaSAForSequenceClassification, LaSAForTokenClassification, LaSATokenizer, PhraseDictionary
from lasa_hf.core.configuration_lasa import FORMAT_VERSION
from tests import tiny

FIXTURES = Path(__file__).with_name("fixtures")
# Each architecture's class, and the settings of its config and of its tokenizer.
CHECKPOINTS = {
    "bert": (LaSAForSequenceClassification, {}, {}),
    "roberta": (LaSAForTokenClassification, {}, {}),
    "electra": (LaSAForSequenceClassification, {"head_type": "cnn-aligned"}, {}),
    "distilbert": (
        LaSAForSequenceClassification,
        {"head_type": "attention-max", "use_first_token": False},
        {"segmenter": "random", "max_spans": 9, "max_span_length": 5},
    ),
}
# These pin the word splitter and its keys, which are part of the format.
PHRASES = [*tiny.PHRASES, "são paulo", "u.s. state-of-the-art", "1,000 times", "東京", "well-known man", "@name #tag"]
TEXTS = [
    *tiny.TEXTS,
    "I do n't know Sa\u0303o Paulo 👍🏽, or 東京タワー.",
    "The U.S. state-of-the-art is 1,000 times 3.5",
    "A well @-@ known man: @name #tag www.example.org/a.",
]


def predictions(model, tokenizer, texts):
    pairs = texts[::-1] if model.config.head_type == "cnn-aligned" else None
    batch = tokenizer(texts, pairs, padding=True, return_tensors="pt")
    logits = model(**batch).logits
    if logits.ndim == 3:
        logits = logits[batch["attention_mask"].bool()]
    return {
        "spans": list(map(tokenizer.segment, texts)),
        "span_ids": batch["span_ids"].tolist(),
        "logits": logits.tolist(),
    }


def main():
    for architecture, (model_class, head, spans) in CHECKPOINTS.items():
        folder = FIXTURES / f"format-{FORMAT_VERSION}" / architecture
        if folder.exists():
            continue
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as encoder:
            tiny.save_encoder(architecture, encoder)
            torch.manual_seed(0)
            model = model_class.from_encoder_pretrained(encoder, **head)
            LaSATokenizer.from_encoder_pretrained(encoder, PhraseDictionary(PHRASES), **spans).save_pretrained(folder)
            model.config.text_config._name_or_path = f"tiny-{architecture}"
            model.save_pretrained(folder)
            expected = predictions(model, AutoTokenizer.from_pretrained(folder), TEXTS)
        (folder / "expected.json").write_text(json.dumps({"texts": TEXTS, **expected}) + "\n")
        # With the package installed, only the entry module runs.
        for code in set(folder.glob("*.py")) - {folder / "auto_lasa.py"}:
            code.unlink()


if __name__ == "__main__":
    main()

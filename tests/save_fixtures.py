"""Save tiny checkpoints of each format with their predictions: `python -m tests.save_fixtures`.

Run it once for each new format version or head. It leaves those that exist alone.
"""

import json
import tempfile
from pathlib import Path

import torch
from transformers import AutoTokenizer

from lasa_hf import (
    LaSAConfig,
    LaSAForEntityRecognition,
    LaSAForSequenceClassification,
    LaSAForTokenClassification,
    LaSATokenizer,
    PhraseDictionary,
    TermList,
)
from lasa_hf.core.table_lasa import TableConfig
from tests import tiny

FIXTURES = Path(__file__).with_name("fixtures")
# These pin the matching of terms.
TERMS = TermList({"New York": ["LOC", "ORG"], "film": "ORG", "são paulo": "LOC", "U.S.": "LOC", "東京": "LOC"})
TAGS = dict(enumerate(["O", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]))
SPANS = {"id2label": {0: "LOC", 1: "ORG"}, "max_entity_length": 4, "span_hidden_size": 4, "entity_overlap": "none"}
LISTED = {"term_types": TERMS.types}
# Each folder's class, and the settings of its config and of its tokenizer. Its name is the architecture.
CHECKPOINTS = {
    "format-1/bert": (LaSAForSequenceClassification, {}, {}),
    "format-1/roberta": (LaSAForTokenClassification, {}, {}),
    "format-1/electra": (LaSAForSequenceClassification, {"head_type": "cnn-aligned"}, {}),
    "format-1/distilbert": (
        LaSAForSequenceClassification,
        {"head_type": "attention-max", "use_first_token": False},
        {"segmenter": "random", "max_spans": 9, "max_span_length": 5},
    ),
    "format-2/bert": (LaSAForEntityRecognition, SPANS | LISTED, {"terms": TERMS}),
    "format-2/roberta": (LaSAForTokenClassification, {"id2label": TAGS} | LISTED, {"terms": TERMS}),
    "format-2/electra": (LaSAForSequenceClassification, {"use_mean": True} | LISTED, {"terms": TERMS}),
    "format-2/distilbert": (LaSAForSequenceClassification, {"head_type": "mean"}, {}),
    "format-3/bert": (LaSAForSequenceClassification, {"head_type": "mean", "sentence_pooling": "cls"}, {}),
    "format-4/bert": (LaSAForEntityRecognition, SPANS | LISTED | {"entity_calibration": [0.3, 0.5]}, {"terms": TERMS}),
    "format-4/table": (LaSAForSequenceClassification, {"head_type": "mean"}, {}),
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
    if logits.ndim > 2:
        logits = logits[batch["attention_mask"].bool()]
    return {
        "spans": list(map(tokenizer.segment, texts)),
        "span_ids": batch["span_ids"].tolist(),
        "logits": logits.tolist(),
    }


def main():
    for name, (model_class, head, spans) in CHECKPOINTS.items():
        folder = FIXTURES / name
        architecture = folder.name
        if folder.exists():
            continue
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as encoder:
            tiny.save_encoder(architecture.replace("table", "bert"), encoder)
            torch.manual_seed(0)
            model = model_class.from_encoder_pretrained(encoder, **head)
            if architecture == "table":
                table = TableConfig(vocab_size=model.config.vocab_size, hidden_size=8, piece_rows=30, bigram_rows=50)
                model = model_class(LaSAConfig(text_config=table, **head)).eval()
            for tensor in model.term_layer.state_dict().values() if model.term_layer else ():
                tensor.copy_(torch.rand(tensor.shape) ** 4 * (0.02 if tensor.is_floating_point() else 40))
            LaSATokenizer.from_encoder_pretrained(encoder, PhraseDictionary(PHRASES), **spans).save_pretrained(folder)
            model.config.text_config._name_or_path = f"tiny-{architecture}"
            model.save_pretrained(folder)
            expected = predictions(model, AutoTokenizer.from_pretrained(folder), TEXTS)
        (folder / "expected.json").write_text(json.dumps({"texts": TEXTS, **expected}) + "\n")
        # With the package installed, only the entry modules run.
        entries = {"auto_lasa.py", f"{model.config.auto_map['AutoConfig'].partition('.')[0]}.py"}
        for code in (code for code in folder.glob("*.py") if code.name not in entries):
            code.unlink()


if __name__ == "__main__":
    main()

"""A tagger with a term list, where its matches could not be counted rightly."""

import pytest
from safetensors.torch import load_file
from transformers import Trainer, TrainingArguments

from lasa_hf import LaSAError, LaSAForTokenClassification, LaSATokenizer, TermList
from lasa_hf.workflows import train
from tests.workflows import samples

TERMS = TermList({"Bob": "PER"})


def trained_with(encoder, folder, tags, **arguments):
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder, terms=TERMS)
    model = LaSAForTokenClassification.from_encoder_pretrained(
        encoder, term_types=TERMS.types, id2label=dict(enumerate(tags))
    )
    row = tokenizer("Bob moved")
    rows = [dict(row, labels=[1] * len(row["input_ids"]))]
    Trainer(model, TrainingArguments(folder, max_steps=1, save_strategy="no", **arguments), None, rows).train()
    return model


def test_the_stock_trainer_counts_or_says_why_it_cannot(encoder_folder, tmp_path):
    iob2 = ["O", "B-PER", "I-PER"]
    assert trained_with(encoder_folder(), tmp_path, iob2).term_layer.hits[1:].any()
    with pytest.raises(LaSAError, match="Turn off the Trainer's `label_smoothing_factor`"):
        trained_with(encoder_folder(), tmp_path, iob2, label_smoothing_factor=0.1)
    with pytest.raises(LaSAError, match="needs IOB2 tags, and the model has 'S-PER'"):
        trained_with(encoder_folder(), tmp_path, [*iob2, "S-PER", "E-PER"])


def test_our_own_training_smooths_labels_and_counts(steady_base, tmp_path):
    settings = {"max_steps": 1, "bf16": False, "save_strategy": "no", "label_smoothing_factor": 0.1}
    train(samples.rows("tagging", 10), steady_base(), tmp_path / "out", terms=TERMS, **settings)
    assert load_file(tmp_path / "out/model.safetensors")["classifier.listed_tags.hits"][1:].any()

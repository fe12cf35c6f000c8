"""Transformers' report of new and unused weights would make a healthy run look broken."""

import logging
from logging.handlers import BufferingHandler

from transformers import AutoModelForSequenceClassification

from lasa_hf.workflows import train
from tests.workflows import samples


def test_training_gives_none_and_from_pretrained_still_does(steady_base, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "handlers", [printed := BufferingHandler(1000)])

    def reports():
        return sum("LOAD REPORT" in record.getMessage() for record in printed.buffer)

    train(samples.topics(5), steady_base(), tmp_path, recipe="standard", max_steps=1, bf16=False)
    assert reports() == 0
    AutoModelForSequenceClassification.from_pretrained(steady_base())
    assert reports() == 1

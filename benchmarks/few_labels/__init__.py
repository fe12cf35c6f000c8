"""Classifiers from a few labels, beside SetFit, plain fine-tuning and a frozen encoder."""

from ..store import Store

STORE = Store("few_labels")

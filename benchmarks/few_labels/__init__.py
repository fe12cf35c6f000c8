"""Classifiers from a few labels, beside SetFit and a frozen encoder."""

from ..store import Store

STORE = Store("few_labels")

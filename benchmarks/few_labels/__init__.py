"""Classifiers from a few labels, beside SetFit and a frozen encoder."""

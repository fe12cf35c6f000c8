"""The model cards and the HTML pages."""

"""`lasa label`: the page on which raw text becomes labelled data and a model. Unlike serving, it needs torch."""

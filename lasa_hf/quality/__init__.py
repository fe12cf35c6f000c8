"""How good a model is, and why: evaluating, estimating, comparing, explaining and reviewing."""

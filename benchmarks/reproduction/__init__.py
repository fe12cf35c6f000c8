"""The paper's experiments, through `lasa compare`. Run `python -m benchmarks.reproduction --help`."""

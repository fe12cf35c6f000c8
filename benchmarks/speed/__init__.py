"""LaSA beside stock Transformers, interleaved. Run `python -m benchmarks.speed --help`."""

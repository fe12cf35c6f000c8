"""Finding entities, beside a stock tagger and SpanMarker. Run `python -m benchmarks.entities --help`."""

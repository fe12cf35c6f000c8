"""Finding entities, beside a stock tagger and SpanMarker. Run `python -m benchmarks.entities --help`."""

from ..store import Store

STORE = Store("entities")

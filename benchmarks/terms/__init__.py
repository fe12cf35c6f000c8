"""What a term list adds to an entity model: `python -m benchmarks.terms`."""

from ..store import Store

STORE = Store("terms")

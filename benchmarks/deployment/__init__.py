"""The runtime, its int8 exports and its server, against the stock pipeline."""

from ..store import Store

STORE = Store("deployment")

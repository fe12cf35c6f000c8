"""Students without attention, beside their teachers and their rivals."""

from ..store import Store

STORE = Store("distilling")

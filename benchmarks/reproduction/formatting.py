"""Names and differences, as the manual prints them."""

_TASKS = {"cola": "CoLA", "sst2": "SST-2", "stsb": "STS-B", "conll2003": "CoNLL-2003"}


def task_title(name: str) -> str:
    return _TASKS.get(name, name.upper())


def lead_text(mean: float, low: float, high: float) -> str:
    return f"{100 * mean:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"

"""The words and numbers that the terminal and the page share."""

from ..tables.options import REGRESSION


def unit(task: str) -> str:
    return "the predicted number" if task == REGRESSION else "log-odds"


def number(value: float, sign: str = "") -> str:
    """Two decimals, or two digits of what would round to nothing."""
    return format(value, f"{sign},.2f" if abs(value) >= 0.1 else f"{sign}.2g")


def outcome(task: str, score: float) -> str:
    return number(score) if task == REGRESSION else f"probability {score:.3f}"


def directions(task: str, label: str) -> tuple[str, str]:
    return ("raises it", "lowers it") if task == REGRESSION else (f"toward {label}", "against it")


TRUNCATED = "The text is longer than the model reads. The part without spans had no effect."

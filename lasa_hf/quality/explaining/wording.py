"""The words and numbers that the terminal and the page share."""

from ...tasks import TASKS


def unit(task: str) -> str:
    return "log-odds" if TASKS[task].has_classes else "the predicted number"


def number(value: float, sign: str = "") -> str:
    """Two decimals, or two digits of what would round to nothing."""
    return format(value, f"{sign},.2f" if abs(value) >= 0.1 else f"{sign}.2g")


def outcome(task: str, score: float) -> str:
    return f"probability {score:.3f}" if TASKS[task].has_classes else number(score)


def directions(task: str, label: str) -> tuple[str, str]:
    return (f"toward {label}", "against it") if TASKS[task].has_classes else ("raises it", "lowers it")


TRUNCATED = "The text is longer than the model reads. The part without spans had no effect."

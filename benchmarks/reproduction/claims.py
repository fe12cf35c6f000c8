"""The paper's claims, each judged by the intervals of the saved summaries."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .experiments import EXPERIMENTS, FROZEN_EXPERIMENTS
from .formatting import task_title
from .published import PUBLISHED
from .summaries import lead

_NOT_TESTED = "Not tested"
# A tenth of a point: another draw of the bootstrap may put an end this near zero on its other side.
_BORDERLINE = 0.001


class Ordering(NamedTuple):
    """That LaSA beats `arm` in these experiments."""

    text: str
    arm: str
    experiments: tuple[str, ...] = FROZEN_EXPERIMENTS


_ORDERINGS = (
    Ordering(
        "LaSA gains on the other six tasks (tested with MiniLM only)",
        "plain",
        tuple(name for name, experiment in EXPERIMENTS.items() if experiment.group == "minilm"),
    ),
    Ordering("Dictionary spans beat no segmentation", "no-segmentation", (*FROZEN_EXPERIMENTS, "minilm-snli")),
    Ordering("They beat random spans", "random"),
    Ordering("They beat NLTK's chunks", "nltk"),
    Ordering("They beat an empty dictionary", "size-0"),
    Ordering("CNN-CNN beats CNN-Max", "cnn-max"),
    Ordering("It beats Attention-Max", "attention-max"),
    Ordering("It beats Attention-Attention", "attention-attention"),
    Ordering("LaSA helps RoBERTa-large", "plain", ("paper-cola-roberta-large",)),
    Ordering("It helps SpanBERT", "plain", ("paper-cola-spanbert-base-cased",)),
    Ordering("It helps BERT-large", "plain", ("paper-cola-bert-large-uncased-whole-word-masking",)),
)


def judge_gain(low: float, high: float, gain: float) -> str:
    """An interval that holds zero speaks against a published gain only if it also stops short of it."""
    if low > 0:
        return "Held, by less" if high < gain else "Held"
    if high < 0:
        return "**Did not hold**: LaSA is measurably worse"
    if high < gain:
        return "**Did not hold**: our interval holds zero and stops short of that gain"
    return "Undecided: our interval holds both zero and that gain"


def judge_ordering(low: float, high: float) -> str:
    outcome = "held" if low > 0 else "the reverse held" if high < 0 else "no measurable difference"
    return outcome + " (borderline)" * (min(abs(low), abs(high)) < _BORDERLINE)


def _gains() -> Iterator[tuple[str, str]]:
    for experiment in (each for each in EXPERIMENTS.values() if each.group == "bert"):
        gain = PUBLISHED[experiment.task]["lasa"] - PUBLISHED[experiment.task]["plain"]
        claim = f"With BERT-base, LaSA gains {gain:.1f} on {task_title(experiment.task)}"
        if not (summary := experiment.summary()):
            yield claim, _NOT_TESTED
            continue
        for arm in (arm["name"] for arm in summary["arms"][1:]):
            _, low, high = lead(summary, arm, "plain")
            yield claim if arm == "lasa" else f"The same, tested with `{arm}`", judge_gain(low, high, gain / 100)


def _outcomes(claim: Ordering) -> str:
    tasks = defaultdict(list)
    for experiment in map(EXPERIMENTS.__getitem__, claim.experiments):
        if summary := experiment.summary():
            _, low, high = lead(summary, "lasa", claim.arm)
            setting = {"frozen": "frozen ", "minilm": "MiniLM on " * (claim.arm != "plain")}.get(experiment.group, "")
            tasks[judge_ordering(low, high)].append(setting + task_title(experiment.task))
    sentences = (f"{outcome.capitalize()}: {', '.join(names)}" for outcome, names in tasks.items())
    return ". ".join(sentences) or _NOT_TESTED


def judged_claims() -> list[tuple[str, str]]:
    return [*_gains(), *((claim.text, _outcomes(claim)) for claim in _ORDERINGS)]

"""Whether a term that is added after training is found, and whether the context can still overrule it."""

import random
from typing import Any

from lasa_hf import TermList
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.tasks.encoding import joined

from ..store import Result
from .arms import Arms

# Model-written.
_SENTENCES = {
    "Chemical": ("The patients were given {} twice a day .", "We measured the level of {} in plasma ."),
    "Disease": ("Two of the patients developed {} .", "There was no family history of {} ."),
    "PER": ("{} told reporters that the talks would go on .", "The prize went to {} last year ."),
    "LOC": ("The delegation arrived in {} on Monday .", "Heavy rain fell across {} overnight ."),
    "ORG": ("Shares of {} rose sharply on Friday .", "She has worked for {} since March ."),
    "MISC": ("He won the {} for the second time .", "The {} begins next week ."),
}
_NEUTRAL = ("We talked about {} yesterday .", "The report mentions {} twice .")
_SYLLABLES = ("zor", "bel", "tra", "vin", "quo", "mak", "dul", "fen", "ost", "rix", "pa", "lum")
_WORDS = (
    "blue",
    "silver",
    "morning",
    "river",
    "stone",
    "green",
    "swift",
    "harbor",
    "maple",
    "north",
    "glass",
    "field",
)
_TERMS_OF_A_KIND = 10


def _invented(label: str, generator: random.Random) -> list[str]:
    """Made-up words, and pairs of ordinary ones."""
    terms = ["".join(generator.sample(_SYLLABLES, 3)) for _ in range(_TERMS_OF_A_KIND)]
    terms += [" ".join(generator.sample(_WORDS, 2)) for _ in range(_TERMS_OF_A_KIND)]
    return [term.title() if label.isupper() else term for term in terms]


def _invented_terms(predictor: TorchBackend, seed: int) -> Result:
    generator = random.Random(seed)
    labels = sorted(predictor.task.entity_types)
    terms = {term: label for label in labels for term in _invented(label, generator)}
    cases = [
        (form.format(term), term, label) for term, label in terms.items() for form in _SENTENCES[label] + _NEUTRAL
    ]
    shares = {}
    for name, model in (("invented_before", predictor), ("invented_after", predictor.with_terms(terms))):
        results = model.task.results(model, [[text for text, *_ in cases]])
        found = (
            any((each["text"], each["label"]) == (term, label) for each in result["entities"])
            for (_, term, label), result in zip(cases, results, strict=True)
        )
        shares[name] = round(sum(found) / len(cases), 4)
    return shares


def _places(arms: Arms, answers: list[Any]) -> set[tuple[int, int, int, str]]:
    return {
        (row, each["start"], each["end"], each["label"])
        for row, (text, answer) in enumerate(zip(arms.texts, answers, strict=True))
        for each in arms.task.entities_in(text, answer)
    }


def edits(arms: Arms, terms: TermList, seed: int) -> Result:
    """Also with real terms: all the held-out entities that the model misses and its list lacks."""
    texts, true = list(map(joined, arms.texts)), _places(arms, arms.true)
    with arms.with_list(terms) as predictor:
        missed = true - _places(arms, arms.answers(predictor))
        missed = {place for place in missed if texts[place[0]][place[1] : place[2]] not in terms}
        added = TermList((texts[row][start:end], label) for row, start, end, label in missed)
        after = _places(arms, arms.answers(predictor.with_terms(added)))
        invented = _invented_terms(predictor, seed)
    both = terms | added
    matches = {
        (row, *match)
        for row, text in enumerate(texts)
        for match in both.match(text)
        if text[slice(*match[:2])] in added
    }
    wrong = matches - true
    return invented | {
        "missed_after": round(len(missed & after) / len(missed), 4),
        "overruled": round(len(wrong - after) / len(wrong), 4),
    }

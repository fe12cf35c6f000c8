"""The encoder for a run that names none, chosen by its task and the language of its texts."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ..core.files_lasa import StrPath
from ..data.loading import LabelledData
from .dictionaries import texts_of

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A sentence encoder has unlearned much of what tells one word from the next.
ENTITY_ENCODER = "FacebookAI/roberta-base"
MULTILINGUAL_ENTITY_ENCODER = "FacebookAI/xlm-roberta-base"

_SMALL_FOR_ENTITIES = "several times faster and, on few rows, 5 to 15 points of F1 worse"
_SAMPLED_ROWS, _CHARACTERS_A_TEXT = 500, 500
# English slang, medical terms and codes are taken for Nigerian Pidgin, Latin and no language.
_AS_ENGLISH = ("en", "pcm", "la", "zxx")
# Up to one short English text in a hundred passes for another language.
_LEAST_SHARE, _LEAST_TEXTS = 0.15, 3
# Texts of a word or two tell their language only together. Names and jargon then come nearer to one, too.
_TEXTS_AT_ONCE, _SURE_OF_ONE, _SURE_OF_SEVERAL = 10, 0.5, 0.9
_LATIN = regex.compile(r"\p{Latin}")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.VERSION1)


def choose_model(named: StrPath | None, data: LabelledData) -> tuple[StrPath, str]:
    """The model to start from, and what the plan says of that choice."""
    rows, marks_entities = data.train, data.kind.marks_entities
    if named is not None:
        is_small = marks_entities and named == DEFAULT_ENCODER
        return named, f"{_SMALL_FOR_ENTITIES} than the default, {ENTITY_ENCODER}" if is_small else ""
    sample = rows.select(range(0, len(rows), len(rows) // _SAMPLED_ROWS + 1))
    if language := other_language([text[:_CHARACTERS_A_TEXT] for text in texts_of(sample)]):
        encoder = MULTILINGUAL_ENTITY_ENCODER if marks_entities else MULTILINGUAL_ENCODER
        return encoder, f"the default for languages other than English (detected: {language})"
    if marks_entities:
        return ENTITY_ENCODER, f"the default for entities in English. {DEFAULT_ENCODER} is {_SMALL_FOR_ENTITIES}"
    return DEFAULT_ENCODER, "the default for English"


def other_language(texts: Sequence[str]) -> str | None:
    """The ISO 639 code of the commonest language but English, if enough of the texts are surely in such languages."""
    texts = list(dict.fromkeys(texts))
    count = max(1, len(texts) // _TEXTS_AT_ONCE)
    groups = [" ".join(texts[first::count]) for first in range(count)]
    for parts, sure, least in ((texts, _SURE_OF_ONE, _LEAST_TEXTS), (groups, _SURE_OF_SEVERAL, 1)):
        found = Counter(filter(None, (_language(part, sure) for part in parts)))
        if found.total() >= max(least, _LEAST_SHARE * len(parts)):
            return found.most_common(1)[0][0]
    return None


def _language(text: str, sure: float) -> str | None:
    language, probability = _identifier().classify(text)
    # Close languages share the probability, and in another script it does not matter which is right.
    is_sure = probability >= sure or len(_OTHER_SCRIPT.findall(text)) > len(_LATIN.findall(text))
    return language if is_sure and language not in _AS_ENGLISH else None


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

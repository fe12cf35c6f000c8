"""The models that a comparison trains."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...common.messages import listed_quoted, warn
from ...core.configuration_lasa import HEAD_TYPES, LaSAConfig
from ...core.dictionary_lasa import PhraseDictionary
from ...core.errors_lasa import ArgumentTypeError, LaSAError
from ...phrases.dictionary import to_dictionary
from ...predict.loading import model_checksums, name_settings
from ...tasks import Task, task_of
from ...train.start import Start
from ...train.variants import Variant

PLAIN, NO_SEGMENTATION, LASA = "plain", "no-segmentation", "lasa"
DEFAULT_ARMS = (PLAIN, NO_SEGMENTATION, LASA)
NO_LIST, LIST_ALONE, RULES_FIRST, WITH_LIST = "no-list", "list-alone", "rules-first", "with-list"

_PRESETS: dict[str, dict[str, Any]] = {
    PLAIN: {"plain": True},
    LASA: {},
    NO_SEGMENTATION: {"segmenter": "none"},
    "random": {"segmenter": "random"},
    "nltk": {"segmenter": "nltk"},
    **{head: {"head_type": head} for head in HEAD_TYPES[1:]},
    "no-first-token": {"use_first_token": False},
}
_LIST_ARMS = (NO_LIST, LIST_ALONE, RULES_FIRST, WITH_LIST)
# It becomes part of a file's name, on systems that ignore case too.
_NAME = re.compile(r"[a-z0-9][a-z0-9+._-]{0,59}")


@dataclass(frozen=True)
class Arm(Start):
    name: str = field(kw_only=True)
    dictionary: PhraseDictionary | None = None

    @property
    def is_rules(self) -> bool:
        """Whether it trains no model of its own."""
        return self.terms is not None and self.name in (LIST_ALONE, RULES_FIRST)

    def settings(self) -> dict[str, Any]:
        """What sets this arm's runs apart from another's."""
        settings = {**self._model_settings, "plain": self.plain, **self.variant.settings()}
        if self.terms is not None:
            settings["terms"] = self.terms.checksum
        return settings if self.dictionary is None else settings | {"dictionary": self.dictionary.checksum}

    @cached_property
    def _model_settings(self) -> dict[str, Any]:
        # Folders in different places share names such as "final", and a name on the Hub moves on.
        return name_settings(self.model, self.revision) | model_checksums(self.model, self.revision)


def default_arms(task: Task, has_list: bool) -> tuple[str, ...]:
    if has_list:
        return _LIST_ARMS if task.marks_entities else (NO_LIST, WITH_LIST)
    return DEFAULT_ARMS if task.uses_spans else (PLAIN, LASA)  # Without segmentation it is then the same model.


def read_arms(arms: Iterable[str | Mapping[str, Any] | Arm], shared: Arm, task: Task) -> list[Arm]:
    """Check every arm now, so that none fails after hours of the others. `shared` has what an arm leaves unsaid."""
    if isinstance(arms, str):
        raise ArgumentTypeError("`arms` takes a list of arms, not one string.")
    read = [arm if isinstance(arm, Arm) else _read_arm(arm, shared) for arm in arms]
    names = [arm.name for arm in read]
    if len(names) < 2 or len(set(names)) < len(names):
        raise LaSAError(f"A comparison takes two arms or more, each named once, not {listed_quoted(names)}.")
    for place, arm in enumerate(read):
        task.check_head(arm.variant.head_settings())
        if arm.is_rules and not (task.marks_entities and NO_LIST in names[:place]):
            raise LaSAError(f"Arm {arm.name!r} is for entities, and comes after the arm {NO_LIST!r}.")
    for name, revision in dict.fromkeys((os.fspath(arm.model), arm.revision) for arm in read):
        config = Start(name, revision=revision).check()
        if isinstance(config, LaSAConfig) and any(arm.plain and os.fspath(arm.model) == name for arm in read):
            raise LaSAError(f"{name} is a LaSA checkpoint, and a plain arm needs the plain encoder. Name that.")
        if shared.terms is not None and getattr(config, "term_types", None):
            raise LaSAError(f"{name} has a term list already, so no arm would be without one. Name its encoder.")
        if task_of(config):
            warn(f"{name} has a trained head, which only the arms of its own kind keep. That favours them.")
    return read


def _read_arm(arm: str | Mapping[str, Any], shared: Arm) -> Arm:
    given = {"name": arm} if isinstance(arm, str) else dict(arm)
    name = given.pop("name", None)
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise LaSAError(f"An arm's name is up to 60 lower-case letters, digits and + . _ -, not {name!r}.")
    if not given and name in _LIST_ARMS:
        if shared.terms is None:
            raise LaSAError(f"Arm {name!r} needs a list: pass `terms`.")
    elif not given and name not in _PRESETS:
        raise LaSAError(f"There is no arm {name!r}. Choose from {listed_quoted(list(_PRESETS))}, or give it settings.")
    given = _PRESETS.get(name, {}) | given
    revision = given.pop("revision", None if "model" in given else shared.revision)
    revision = None if revision is None else str(revision)
    model, plain = given.pop("model", shared.model), given.pop("plain", False)
    if not isinstance(plain, bool) or not isinstance(model, str | os.PathLike):
        raise LaSAError(f"Arm {name!r}: `plain` is true or false, and `model` is a Hub name or a folder.")
    if plain:
        if given:
            raise LaSAError(f"Arm {name!r} is plain, so it has no {listed_quoted(list(given))}.")
        return Arm(model, plain=True, revision=revision, name=name)
    dictionary = shared.dictionary
    if "dictionary" in given:
        own = given.pop("dictionary")
        dictionary = to_dictionary(own if isinstance(own, PhraseDictionary | os.PathLike) else str(own))
    variant = Variant.of(shared.variant.settings() | given)
    if variant.segmenter == "supplied":
        raise LaSAError(f'Arm {name!r}: data files hold no spans, so the segmenter cannot be "supplied".')
    terms = None if name == NO_LIST else shared.terms
    return Arm(model, variant=variant, dictionary=dictionary, revision=revision, terms=terms, name=name)

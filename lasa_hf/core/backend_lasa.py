"""Setting up the `tokenizers` library's tokenizer beneath ours. This needs no Transformers, so exports can use it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

from .errors_lasa import LaSAError


def apply_settings(backend: Tokenizer, settings: Mapping[str, Any]) -> None:
    """Those of a LaSA tokenizer's settings that overrule tokenizer.json."""
    if "add_prefix_space" in settings:
        for step in _byte_level_steps(backend):
            step.add_prefix_space = settings["add_prefix_space"]
    if "do_lower_case" in settings:
        if not hasattr(backend.normalizer, "lowercase"):
            raise LaSAError("This tokenizer has no `do_lower_case`: only BERT's kind has that setting.")
        backend.normalizer.lowercase = settings["do_lower_case"]
    _reset(backend)


@contextmanager
def one_call(backend: Tokenizer, prefix_space: bool) -> Iterator[None]:
    """The backend keeps a call's settings as state. This leaves none behind; the caller holds a lock."""
    # Byte-level BPE would otherwise read pre-split words as if no spaces stood between them.
    changed = [step for step in _byte_level_steps(backend) if not step.add_prefix_space] if prefix_space else []
    try:
        for step in changed:
            step.add_prefix_space = True
        yield
    finally:
        for step in changed:
            step.add_prefix_space = False
        _reset(backend)


def _reset(backend: Tokenizer) -> None:
    backend.no_truncation()
    backend.no_padding()


def _byte_level_steps(backend: Tokenizer) -> list[Any]:
    steps: list[Any] = []
    for step in (backend.pre_tokenizer, backend.post_processor):
        steps += cast(Any, step) if isinstance(step, pre_tokenizers.Sequence | processors.Sequence) else [step]
    kinds = (pre_tokenizers.ByteLevel, processors.ByteLevel, processors.RobertaProcessing)
    return [step for step in steps if isinstance(step, kinds)]


# Scripts that put no spaces between their words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"

# A run of letters and digits, or any other character with its marks. No word ends inside one of these.
UNIT = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}])+|[^\s▁]\p{{M}}*"
_EACH_UNIT_OPENS_A_WORD = {"add_prefix_space": True, "prepend_scheme": "always", "trim_offsets": False}


def separate_words(tokenizer: Any) -> None:
    """Make a tokenizer cut running text into the very pieces that it cuts its words into.

    Left alone, byte BPE and SentencePiece mark a word by the space before it, so "York" differs after a bracket and at
    the start of a text, and Thai or Chinese words run together. The change is saved, so pipelines have it too.
    """
    backend = tokenizer.backend_tokenizer
    saved = json.loads(backend.to_str())
    if json.dumps(UNIT) in json.dumps(saved["pre_tokenizer"]):
        return
    steps = {name: _opening_words(saved[name]) for name in ("pre_tokenizer", "post_processor")}
    changed = Tokenizer.from_str(json.dumps(saved | steps))
    units = pre_tokenizers.Split(Regex(UNIT), "removed", invert=True)
    rest: Any = changed.pre_tokenizer
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [units, *(cast(Any, rest) if isinstance(rest, pre_tokenizers.Sequence) else [rest] if rest else [])]
    )
    if changed.post_processor is not None:
        backend.post_processor = changed.post_processor
    # Or loading would switch it off again.
    tokenizer.add_prefix_space = tokenizer.init_kwargs["add_prefix_space"] = True


def _opening_words(step: Any) -> Any:
    if isinstance(step, list):
        return list(map(_opening_words, step))
    if isinstance(step, dict):
        return {name: _EACH_UNIT_OPENS_A_WORD.get(name, _opening_words(value)) for name, value in step.items()}
    return step

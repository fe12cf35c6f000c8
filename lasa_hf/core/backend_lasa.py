"""Setting up and sharing a tokenizer of the `tokenizers` library. This needs no Transformers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from tokenizers import Tokenizer, pre_tokenizers, processors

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

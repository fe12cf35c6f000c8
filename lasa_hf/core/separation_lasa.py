"""Making a tokenizer cut running text into the very pieces that it cuts its words into.

Left alone, byte BPE and SentencePiece mark a word by the space before it, so "York" differs after a bracket and at the
start of a text, and Thai or Chinese words run together. The change is to `tokenizer.json`, so pipelines have it too.
"""

import json
from typing import Any, cast

from tokenizers import Regex, Tokenizer, pre_tokenizers

# Scripts that put no spaces between their words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"

# A run of letters and digits, or any other character with its marks. No word ends inside one of these.
UNIT = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}])+|[^\s▁]\p{{M}}*"
_EACH_UNIT_OPENS_A_WORD = {"add_prefix_space": True, "prepend_scheme": "always", "trim_offsets": False}


def separate_words(tokenizer: Any) -> None:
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

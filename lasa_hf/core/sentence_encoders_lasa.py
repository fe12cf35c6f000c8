"""How a sentence encoder was trained to be read: the pooling, prompt and length in sentence-transformers' files.

They are read once, from the plain encoder. A checkpoint has them in its own config and tokenizer.
"""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from tokenizers import Tokenizer, normalizers, processors
from transformers import PreTrainedTokenizerFast
from transformers.utils import cached_file

from .backend_lasa import apply_settings
from .encoders_lasa import DOWNLOAD_ARGUMENTS, load_encoder_tokenizer
from .errors_lasa import LaSAError
from .files_lasa import StrPath

# Whether a space ends the prompt, which byte BPE counts into the text's first word.
AFTER_PROMPT = "space_after_prompt"
# Each with the flag that names it in older files.
SENTENCE_POOLINGS = {
    "mean": "pooling_mode_mean_tokens",
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


@dataclass(frozen=True)
class SentenceSettings:
    """The defaults are those of an encoder without such files."""

    pooling: str = "mean"
    prompt: str = ""
    pools_prompt: bool = True
    max_length: int | None = None
    lower_case: bool = False

    @classmethod
    def read(cls, name: StrPath, arguments: dict[str, Any]) -> Self:
        download = {key: value for key, value in arguments.items() if key in DOWNLOAD_ARGUMENTS}

        def read(file: str, required: bool = False) -> Any:
            raising = {f"_raise_exceptions_for_{kind}": required for kind in ("missing_entries", "connection_errors")}
            path = cached_file(name, file, **raising, **download)
            return json.loads(Path(path).read_bytes()) if path else {}

        try:
            folders = [each["path"] for each in read("modules.json") if each["type"].endswith(".Pooling")]
            if not folders:
                return cls()
            pooling = read(str(PurePosixPath(folders[0], "config.json")), required=True)
            model, encoder = read("config_sentence_transformers.json"), read("sentence_bert_config.json")
            modes = pooling.get("pooling_mode") or [m for m, flag in SENTENCE_POOLINGS.items() if pooling.get(flag)]
            # Of several that are joined, one serves. A sum over the root of the length points the way of the mean.
            mode = next((m for m in SENTENCE_POOLINGS if m in ([modes] if isinstance(modes, str) else modes)), "mean")
            prompts = model.get("prompts") or {}
            chosen = (
                prompts.get(key) for key in (model.get("default_prompt_name"), "classification", "Classification")
            )
            prompt, length = next(filter(None, chosen), ""), int(encoder.get("max_seq_length") or 0) or None
            return cls(mode, prompt, pooling.get("include_prompt", True), length, encoder.get("do_lower_case", False))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise LaSAError(f"The sentence-transformers files of {name} are damaged: {error!r}.") from error


def pooling_settings(name: StrPath, download: dict[str, Any]) -> dict[str, Any]:
    """For the config of a model on this encoder."""
    own, unpooled = SentenceSettings.read(name, download), 0
    if own.prompt and not own.pools_prompt:
        unpooled = load_sentence_tokenizer(name, **download)("a").sequence_ids().index(0)
    return {"sentence_pooling": own.pooling, "unpooled_tokens": unpooled}


def load_sentence_tokenizer(name: StrPath, **kwargs: Any) -> PreTrainedTokenizerFast:
    """`load_encoder_tokenizer`, with the encoder's own length, casing and prompt."""
    tokenizer, own = load_encoder_tokenizer(name, **kwargs), SentenceSettings.read(name, kwargs)
    backend = tokenizer.backend_tokenizer
    if own.max_length and "model_max_length" not in kwargs:
        tokenizer.model_max_length = own.max_length
    if own.lower_case and hasattr(backend.normalizer, "lowercase"):
        backend.normalizer.lowercase = kwargs.get("do_lower_case", True)
    elif own.lower_case:
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
    if own.prompt:
        _add_prompt(backend, own.prompt)
        tokenizer.init_kwargs[AFTER_PROMPT] = own.prompt.endswith(" ")
    return tokenizer


def _add_prompt(backend: Tokenizer, prompt: str) -> None:
    """As special tokens before the first text. So offsets stay the text's own, and tokenizer.json holds the prompt."""
    apply_settings(backend, {})
    pieces = backend.encode(prompt.rstrip(" "), add_special_tokens=False)
    special, templates = {"prompt": (pieces.ids, pieces.tokens)}, []
    for second in (None, "a"):
        row, template = backend.encode("a", second), []
        for side, number, token, kind in zip(row.sequence_ids, row.ids, row.tokens, row.type_ids, strict=True):
            if side is None:
                special[token] = [number], [token]
                template.append(f"{token}:{kind}")
            elif (text := f"${'AB'[side]}:{kind}") not in template:
                template += [text] if side else [f"prompt:{kind}", text]
        templates.append(template)
    named = [{"id": name, "ids": ids, "tokens": tokens} for name, (ids, tokens) in special.items()]
    backend.post_processor = processors.TemplateProcessing(templates[0], templates[1], named)

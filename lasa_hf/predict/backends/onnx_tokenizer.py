"""An export's tokenizer without Transformers: as much of it as the tasks call, on the same splitter and matcher."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from tokenizers import Encoding

from ...core.alignment_lasa import Aligner
from ...core.backend_lasa import apply_settings, one_call
from ...core.checkpoint_lasa import check_format_version
from ...core.dictionary_lasa import PhraseDictionary
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...core.integrity_lasa import (
    DICTIONARY_FILE,
    RECORD,
    TOKENIZER_VERSION,
    check_fits_model,
    check_tokenizer_file,
    read_backend,
    read_dictionary,
    read_terms,
)
from ...core.segmenters_lasa import SEGMENTERS, slices
from ...core.term_ids_lasa import check_known_types
from ...core.term_list_lasa import TERMS_FILE
from .onnx_folder import existing, read_settings

# Each of the graph's stock inputs, with its name in an `Encoding`.
_STOCK_INPUTS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
_NO_PHRASES = PhraseDictionary()


def transformers_tokenizer(name: StrPath, revision: str | None = None) -> Any:
    from ..loading import load_config, load_own_tokenizer  # They bring torch.

    return load_own_tokenizer(name, load_config(name, revision=revision), revision=revision)


class Encoded(dict[str, Any]):
    encodings: list[Encoding]


class ExportTokenizer:
    """If the graph never `reads_spans`, no text is segmented and `span_ids` is a filler."""

    is_fast = True
    model_input_names: Sequence[str] = tuple(_STOCK_INPUTS)

    def __init__(self, folder: Path, is_lasa: bool, reads_spans: bool):
        self._folder, self._is_lasa, self._reads_spans = folder, is_lasa, reads_spans
        settings = self.init_kwargs = read_settings(folder / "tokenizer_config.json")
        if self._is_lasa:
            check_format_version(settings.get("format_version"), "This LaSA tokenizer", TOKENIZER_VERSION)
        self._record = settings.get(RECORD) or {}
        file = check_tokenizer_file(existing(folder / "tokenizer.json"), self._record, folder)
        self.backend_tokenizer, self._lock = read_backend(file), Lock()
        apply_settings(self.backend_tokenizer, settings if self._is_lasa else {})
        self.backend_tokenizer.encode_special_tokens = settings.get("split_special_tokens", False)
        pieces, plain_pieces = (
            self.backend_tokenizer.get_vocab_size(with_added_tokens=added) for added in (True, False)
        )
        check_fits_model(file, self._record, pieces, pieces - plain_pieces)

        self.model_max_length: int = self._setting("model_max_length", int)
        self.truncation_side = settings.get("truncation_side", "right")
        self.pad_token_id = self._id(self._setting("pad_token", str | dict))
        named = [
            value for name, value in settings.items() if name.endswith("_token") and isinstance(value, str | dict)
        ]
        extra = settings.get("extra_special_tokens") or []
        special = [*named, *(extra.values() if isinstance(extra, dict) else extra)]
        # The unknown token stands for a word of the text, so it belongs to a span.
        self._special_ids = frozenset(map(self._id, special)) - {self._id(settings.get("unk_token") or "")}

        self.term_types = settings.get("term_types")
        self.terms = read_terms(existing(folder / TERMS_FILE)) if self.term_types else None
        if self.terms is not None:
            try:
                check_known_types(self.terms, self.term_types)
            except LaSAError as error:
                raise LaSAError(f"{folder / TERMS_FILE} is not a list for this export. {error}") from None
        if (name := settings.get("segmenter", "dictionary")) not in SEGMENTERS:
            raise LaSAError(f"`segmenter` has to be one of {tuple(SEGMENTERS)}, not {name!r}.")
        self._segmenter = SEGMENTERS[name]
        self._phrases = self.dictionary if self._is_lasa and reads_spans else _NO_PHRASES

    def _setting(self, name: str, kind: Any) -> Any:
        if not isinstance(value := self.init_kwargs.get(name), kind):
            raise LaSAError(f'The tokenizer_config.json of {self._folder} has no usable "{name}": {value!r}.')
        return value

    def _id(self, token: str | dict[str, Any]) -> Any:
        return self.backend_tokenizer.token_to_id(token if isinstance(token, str) else token["content"])

    @cached_property
    def dictionary(self) -> PhraseDictionary:
        self._segmenter.check()
        return read_dictionary(existing(self._folder / DICTIONARY_FILE), self._record)

    @cached_property
    def full(self) -> Any:
        """The same in Transformers, with any terms that were added."""
        tokenizer = transformers_tokenizer(self._folder)
        if self.terms is not None:
            tokenizer.terms = self.terms
        return tokenizer

    def num_special_tokens_to_add(self) -> int:
        with self._lock:
            return self.backend_tokenizer.num_special_tokens_to_add(False)

    def segment(self, text: str) -> list[str]:
        if not self._segmenter.by_piece:
            return slices(text, self._segmenter.span_ends(text, self.dictionary))
        (offsets,) = self([text], add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        return list(filter(None, slices(text, sorted({end for _, end in offsets}))))

    def __call__(
        self,
        texts: Sequence[Any],
        second_texts: Sequence[Any] | None = None,
        *,
        add_special_tokens: bool = True,
        is_split_into_words: bool = False,
        truncation: bool = False,
        max_length: int = 0,
        stride: int = 0,
        return_overflowing_tokens: bool = False,
        return_offsets_mapping: bool = False,
        verbose: bool = False,
    ) -> Encoded:
        """As a Transformers tokenizer encodes a batch without padding."""
        examples = list(zip(texts) if second_texts is None else zip(texts, second_texts, strict=True))
        with self._lock, one_call(self.backend_tokenizer, prefix_space=is_split_into_words and self._is_lasa):
            if truncation:
                self.backend_tokenizer.enable_truncation(max_length, stride=stride, direction=self.truncation_side)
            rows = self.backend_tokenizer.encode_batch(
                list(texts) if second_texts is None else examples, is_split_into_words, add_special_tokens
            )
        owners = list(range(len(rows)))
        if return_overflowing_tokens:
            windows = [[row, *row.overflowing] for row in rows]
            owners = [owner for owner, parts in enumerate(windows) for _ in parts]
            rows = [row for parts in windows for row in parts]
        wanted = {name: part for name, part in _STOCK_INPUTS.items() if name in self.model_input_names}
        wanted |= {"offset_mapping": "offsets"} if return_offsets_mapping else {}
        encoded = Encoded({name: [getattr(row, part) for row in rows] for name, part in wanted.items()})
        encoded.encodings, encoded["overflow_to_sample_mapping"] = rows, owners
        if self._is_lasa:
            encoded |= self._own_inputs(examples, encoded, owners)
        return encoded

    def _own_inputs(self, examples: list[Any], encoded: Encoded, owners: list[int]) -> dict[str, Any]:
        if not self._reads_spans and self.terms is None:
            return {"span_ids": encoded["attention_mask"]}
        segmenter = self._segmenter if self._reads_spans else SEGMENTERS["none"]
        caps = self.init_kwargs.get("max_spans"), self.init_kwargs.get("max_span_length")
        aligner = Aligner(
            examples, segmenter, self._phrases, self._special_ids, *caps, self.terms, self.term_types or ()
        )
        return aligner.align(encoded.encodings, owners, aligner.segment_short_texts(), aligner.find_terms())

"""The tokenizer: the encoder's own, with `span_ids` added."""

import copy
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from transformers import BatchEncoding, PreTrainedTokenizerFast
from transformers.utils import logging

from .alignment_lasa import Aligner, Segmented
from .backend_lasa import apply_settings, one_call
from .checkpoint_lasa import (
    TOKENIZER_AUTO_MAP,
    SavesOwnCode,
    check_format_version,
    save_code,
    without_local_paths,
    write_json,
)
from .dictionary_lasa import PhraseDictionary
from .errors_lasa import ArgumentTypeError, LaSAError
from .files_lasa import StrPath
from .integrity_lasa import (
    DICTIONARY_FILE,
    RECORD,
    TOKENIZER_VERSION,
    check_fits_model,
    check_tokenizer_file,
    make_record,
    read_backend,
    read_dictionary,
    read_terms,
)
from .segmenters_lasa import SEGMENTERS, slices
from .sentence_encoders_lasa import AFTER_PROMPT, load_sentence_tokenizer
from .term_ids_lasa import PUBLISHED, check_known_types, read_term_types
from .term_list_lasa import TERMS_FILE, TermList, TermSource
from .words_lasa import SURROGATE

_LARGE_BATCH = 128
_OWN_INPUTS = ("span_ids", "term_ids")
# The attribute of an `Encoding` behind each output.
_COLUMNS = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
}
_INHERITED_SETTINGS = (
    "model_max_length",
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    "extra_special_tokens",
    "name_or_path",
)


class LaSATokenizer(SavesOwnCode, PreTrainedTokenizerFast):
    """Any encoder's fast tokenizer, returning `span_ids` beside `input_ids`.

    `span_ids` is 0 for special tokens and padding, and counts the spans 1, 2, 3, … on through a pair's second text.
    Make one with `from_encoder_pretrained`, or load a saved one with `from_pretrained`.

    Args:
        dictionary: A `PhraseDictionary`, or the path of one or of a plain phrase list.
        segmenter: What cuts the spans: `"dictionary"`, `"random"` (the dictionary's lengths, shuffled), `"nltk"`,
            `"none"` (each piece is a span) or `"supplied"` (each call passes `spans=`).
        max_spans: The most spans in a row. Later pieces get span 0 and still reach the encoder.
        max_span_length: The most pieces in a span, likewise.
        terms: A `TermList`, a mapping from terms to types, or a path. Its matches are returned too, as `term_ids`.
        term_types: The types that the model knows, in its order. By default those of `terms`.

    Example:
        >>> tokenizer = LaSATokenizer.from_encoder_pretrained("google-bert/bert-base-uncased")
        >>> tokenizer.segment("She moved to New York.")
        ['She moved to', 'New York', '.']
    """

    vocab_files_names = {
        "tokenizer_file": "tokenizer.json",
        "dictionary_file": DICTIONARY_FILE,
        "terms_file": TERMS_FILE,
    }
    model_input_names: list[str]
    _terms: TermList | None = None
    # `lasa_hf.LaSATokenizer` is a subclass whose own two read users' files, and which has a default dictionary.
    _dictionary_class = PhraseDictionary
    _terms_class = TermList

    def __init__(
        self,
        *args: Any,
        dictionary: PhraseDictionary | StrPath | None = None,
        dictionary_file: str | None = None,
        segmenter: str = "dictionary",
        max_spans: int | None = None,
        max_span_length: int | None = None,
        format_version: int = 1,
        terms: TermSource | None = None,
        term_types: Sequence[str] | None = None,
        terms_file: str | None = None,
        **kwargs: Any,
    ):
        check_format_version(format_version, "This LaSA tokenizer", TOKENIZER_VERSION)
        self._check_settings(segmenter, max_spans, max_span_length)
        dictionary = dictionary_file if dictionary is None else dictionary
        if dictionary is None:
            raise LaSAError(
                f"{kwargs.get('name_or_path') or 'This tokenizer'} has no {DICTIONARY_FILE}. For a plain encoder, use "
                "`LaSATokenizer.from_encoder_pretrained`; otherwise restore that file or pass `dictionary=`."
            )
        self.dictionary = dictionary
        self.segmenter = segmenter
        self.max_spans = max_spans
        self.max_span_length = max_span_length
        self._lock = _PicklableLock()
        self._auto_map = TOKENIZER_AUTO_MAP

        kwargs.pop(RECORD, None)
        # Passed as arguments, because those are what `save_pretrained` writes.
        names = kwargs.pop("model_input_names", self.model_input_names)
        super().__init__(
            *args,
            model_input_names=list(dict.fromkeys([*names, "span_ids"])),
            segmenter=segmenter,
            max_spans=max_spans,
            max_span_length=max_span_length,
            format_version=1,
            **kwargs,
        )
        if (terms := terms_file if terms is None else terms) is not None:
            self._start_terms(self._terms_class.of(terms), term_types)
        elif term_types is not None:
            source = kwargs.get("name_or_path") or "This tokenizer"
            raise LaSAError(f"{source} has `term_types` and no {TERMS_FILE}. Restore that file or pass `terms=`.")
        apply_settings(self._tokenizer, kwargs)

    @staticmethod
    def _default_dictionary() -> PhraseDictionary:
        raise LaSAError("The default dictionary comes with lasa_hf. Install it, or pass `dictionary=`.")

    @staticmethod
    def _check_settings(
        segmenter: str = "dictionary", max_spans: int | None = None, max_span_length: int | None = None
    ) -> None:
        if not isinstance(segmenter, str) or segmenter not in SEGMENTERS:
            raise LaSAError(f"`segmenter` has to be one of {tuple(SEGMENTERS)}, not {segmenter!r}.")
        SEGMENTERS[segmenter].check()
        for name, cap in (("max_spans", max_spans), ("max_span_length", max_span_length)):
            if cap is not None and (type(cap) is not int or cap < 1):
                raise LaSAError(f"`{name}` has to be a positive number or None, not {cap!r}.")

    @classmethod
    def from_encoder_pretrained(
        cls,
        encoder_name_or_path: StrPath,
        dictionary: PhraseDictionary | StrPath | None = None,
        *,
        segmenter: str = "dictionary",
        max_spans: int | None = None,
        max_span_length: int | None = None,
        terms: TermSource | None = None,
        term_types: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Add spans to a plain encoder's tokenizer. A sentence encoder's keeps its own prompt and length.

        Args:
            encoder_name_or_path: A Hub name or a folder.
            dictionary: A `PhraseDictionary` or a path. The bundled English dictionary if left out.
            terms: A `TermList`, a mapping or a path. The model then needs `term_types=tokenizer.term_types`.
            **kwargs: What `AutoTokenizer.from_pretrained` takes.
        """
        dictionary = cls._default_dictionary() if dictionary is None else cls._dictionary_class.of(dictionary)
        plain = load_sentence_tokenizer(encoder_name_or_path, **kwargs)
        inherited = {name: getattr(plain, name) for name in _INHERITED_SETTINGS} | plain.special_tokens_map
        if kwargs.get("add_prefix_space") or plain.init_kwargs.get(AFTER_PROMPT):
            inherited["add_prefix_space"] = True
        return cls(
            tokenizer_object=plain.backend_tokenizer,
            dictionary=dictionary,
            segmenter=segmenter,
            max_spans=max_spans,
            max_span_length=max_span_length,
            terms=terms,
            term_types=term_types,
            **inherited,
        )

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: StrPath, *args: Any, **kwargs: Any) -> Self:
        """Transformers' `from_pretrained`, but refusing files that are damaged or do not belong together."""
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except json.JSONDecodeError as error:
            raise LaSAError(
                f"The tokenizer's settings in {pretrained_model_name_or_path} are cut off or damaged: {error}. Copy "
                "or download tokenizer_config.json again."
            ) from error

    @classmethod
    def _from_pretrained(cls, files: dict[str, str | None], source: StrPath, *args: Any, **kwargs: Any) -> Self:
        """Check each file that the caller has not replaced by an argument."""
        settings_file, dictionary_file = files.get("tokenizer_config_file"), files.get("dictionary_file")
        if dictionary_file and not settings_file:
            raise LaSAError(f"{source} has no tokenizer_config.json. Copy or download the checkpoint again.")
        settings = json.loads(Path(settings_file).read_bytes()) if settings_file else {}
        if "format_version" in settings:
            check_format_version(settings["format_version"], "This LaSA tokenizer", TOKENIZER_VERSION)
        record = settings.get(RECORD) or {}
        if dictionary_file and kwargs.get("dictionary") is None and kwargs.get("dictionary_file") is None:
            kwargs["dictionary"] = read_dictionary(dictionary_file, record, cls._dictionary_class)
        terms_file = files.pop("terms_file", None)  # Without `term_types` it is left from an earlier model.
        if terms_file and "term_types" in settings and kwargs.get("terms") is None:
            kwargs["terms"] = read_terms(terms_file, cls._terms_class)
        if "format_version" not in settings or kwargs.get("tokenizer_file") or kwargs.get("tokenizer_object"):
            return super()._from_pretrained(files, source, *args, **kwargs)

        tokenizer_file = check_tokenizer_file(files.get("tokenizer_file"), record, source)
        try:
            tokenizer = super()._from_pretrained(files, source, *args, **kwargs)
        except Exception:
            read_backend(tokenizer_file)
            raise
        check_fits_model(tokenizer_file, record, len(tokenizer), len(tokenizer) - tokenizer.vocab_size)
        return tokenizer

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        """Leave `tokenizer.json` whole: the stock version takes it apart, and a subclass comes back as bare BPE."""
        # Read here, because Transformers hides the reason for an OSError in the constructor.
        if kwargs.get("dictionary") is not None:
            kwargs["dictionary"] = cls._dictionary_class.of(kwargs["dictionary"])
        if kwargs.get("terms") is not None:
            kwargs["terms"] = cls._terms_class.of(kwargs["terms"])
        return kwargs

    @property
    def dictionary(self) -> PhraseDictionary:
        """The phrases that decide the spans. A `PhraseDictionary` or a path can be assigned."""
        return self._dictionary

    @dictionary.setter
    def dictionary(self, value: PhraseDictionary | StrPath) -> None:
        self._dictionary = self._dictionary_class.of(value)

    @property
    def terms(self) -> TermList | None:
        """The term list, if the tokenizer was made with one. Another one of known types can be assigned."""
        return self._terms

    @terms.setter
    def terms(self, value: TermSource) -> None:
        terms = self._terms_class.of(value)
        check_known_types(terms, self.term_types)
        self._terms = terms

    @property
    def term_types(self) -> list[str] | None:
        """The types that `term_ids` can name. They stay when the list changes, and the model has the same."""
        return self.init_kwargs.get("term_types")

    def _start_terms(self, terms: TermList, types: Sequence[str] | None = None) -> None:
        self.init_kwargs |= {"term_types": read_term_types(types or terms.types), "format_version": 2}
        self.terms = terms
        self.model_input_names = list(dict.fromkeys([*self.model_input_names, "term_ids"]))

    def segment(self, text: str) -> list[str]:
        """The spans of a text, as slices of it."""
        if not isinstance(text, str):
            raise ArgumentTypeError(f"`segment` takes one str, not {type(text).__name__}.")
        self._check_settings(self.segmenter)
        if not (segmenter := SEGMENTERS[self.segmenter]).by_piece:
            return slices(text, segmenter.span_ends(text, self.dictionary))
        offsets = self(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        return list(filter(None, slices(text, sorted({end for _, end in offsets}))))

    def _encode_plus(
        self, text: Any, text_pair: Any = None, spans: Any = None, pair_spans: Any = None, **kwargs: Any
    ) -> BatchEncoding:
        self._check_settings(self.segmenter, self.max_spans, self.max_span_length)
        text, text_pair = _as_plain_text(text), _as_plain_text(text_pair)
        pre_split = kwargs.get("is_split_into_words", False)
        batched = _holds_several(text, pre_split)
        examples: list[Any]
        plain_batch = batched and all(_are_plain_texts(side) for side in (text, text_pair) if side is not None)
        if not batched:
            examples = [[text, text_pair] if text_pair else [text]]
        elif text_pair is not None:
            examples = list(zip(text, text_pair, strict=False))  # Transformers checks the lengths.
        elif plain_batch:
            examples = list(zip(text))
        else:
            examples = [item if _holds_several(item, pre_split) else [item] for item in text]

        # The unknown token stands for a word of the text, so it belongs to a span.
        special_ids = frozenset(self.all_special_ids) - {self.unk_token_id}
        if spans is None and pair_spans is not None:
            raise LaSAError("`pair_spans=` goes with `spans=`, which may hold empty lists.")
        sides = [side if batched else [side] for side in (spans, pair_spans) if side is not None]
        segmenter = SEGMENTERS["supplied" if sides else self.segmenter]
        caps, terms = (self.max_spans, self.max_span_length), (self._terms, self.term_types or ())
        aligner = Aligner(examples, segmenter, self.dictionary, special_ids, *caps, *terms)
        find_terms = aligner.find_terms
        segment: Callable[[], Segmented] = aligner.segment_short_texts
        if sides:
            # An empty second text makes no pair.
            segment = partial(aligner.read_supplied, sides[:1] if text_pair == "" else sides)
        with ExitStack() as stack, self._exclusive_backend(prefix_space=pre_split):
            encode = super()._encode_plus
            if len(examples) >= _LARGE_BATCH:
                # The backend leaves Python idle while it works.
                pool = stack.enter_context(ThreadPoolExecutor(1))
                segment, find_terms = pool.submit(segment).result, pool.submit(find_terms).result
                encode = self._encode_by_column if plain_batch else encode
            output = encode(text, text_pair, **kwargs)

        overflowing = "overflow_to_sample_mapping" in output
        owners = list(map(int, output["overflow_to_sample_mapping"])) if overflowing else range(len(examples))
        added = aligner.align(output.encodings, owners, segment(), find_terms())
        tensor_type = kwargs.get("return_tensors")
        single_row = not batched and not overflowing and tensor_type is None
        inputs = {name: rows[0] if single_row else rows for name, rows in added.items()}
        output.update(BatchEncoding(inputs, tensor_type=tensor_type))
        return output

    def _encode_by_column(self, text: list[str], text_pair: list[str] | None, **kwargs: Any) -> BatchEncoding:
        """What Transformers returns for a batch, without its dict for each row, which is a tenth of its time."""
        # The first row sets the backend up, and shows which columns are wanted.
        names = super()._encode_plus(text[:1], text_pair and text_pair[:1], **kwargs | {"return_tensors": None})
        if not (names.encodings and names.keys() <= _COLUMNS.keys()) or len(text_pair or text) != len(text):
            return super()._encode_plus(text, text_pair, **kwargs)
        examples = list(zip(text, text_pair, strict=True)) if text_pair else text
        rows = self._tokenizer.encode_batch(examples, add_special_tokens=kwargs.get("add_special_tokens", True))
        columns = {name: list(map(attrgetter(_COLUMNS[name]), rows)) for name in names}
        longest = max(columns["input_ids"], key=len)
        self._eventual_warn_about_too_long_sequence(longest, kwargs.get("max_length"), kwargs.get("verbose", True))
        return BatchEncoding(columns, rows, tensor_type=kwargs.get("return_tensors"))

    @contextmanager
    def _exclusive_backend(self, prefix_space: bool = False) -> Iterator[None]:
        """The backend keeps a call's settings as state, so calls take turns and leave none behind."""
        with self._lock.lock, one_call(self._tokenizer, prefix_space):
            yield

    def _pad(self, encoded_inputs: Any, *args: Any, padding_side: str | None = None, **kwargs: Any) -> Any:
        length = len(encoded_inputs["input_ids"])
        own = [name for name in _OWN_INPUTS if name in encoded_inputs]
        for name in own:
            if len(encoded_inputs[name]) != length:
                raise LaSAError(
                    f"A row has {length} `input_ids` and {len(encoded_inputs[name])} `{name}`. "
                    "Cut or extend them together."
                )
        padded = super()._pad(encoded_inputs, *args, padding_side=padding_side, **kwargs)
        zeros = [0] * (len(padded["input_ids"]) - length)
        for name in own:
            values = list(padded[name])
            padded[name] = zeros + values if (padding_side or self.padding_side) == "left" else values + zeros
        return padded

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Self:
        """Train a new vocabulary as Transformers does, keeping the dictionary and the terms."""
        trainee = copy.copy(self)
        trainee.init_kwargs = {**self.init_kwargs, "segmenter": self.segmenter, "dictionary": self.dictionary}
        trainee.init_kwargs["terms"] = self.terms
        return PreTrainedTokenizerFast.train_new_from_iterator(trainee, *args, **kwargs)

    def _save_pretrained(
        self,
        save_directory: StrPath,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        with self._exclusive_backend():
            saved = super()._save_pretrained(save_directory, file_names, legacy_format, filename_prefix)
        path = os.path.join(
            save_directory, f"{filename_prefix}-{DICTIONARY_FILE}" if filename_prefix else DICTIONARY_FILE
        )
        self.dictionary.save(path)
        if self.terms is not None:
            saved += (path.removesuffix(DICTIONARY_FILE) + TERMS_FILE,)
            self.terms.save(saved[-1])
        settings = without_local_paths(json.loads(Path(file_names[0]).read_bytes()))
        # A subclass's name would reload as a plain tokenizer.
        settings["tokenizer_class"] = LaSATokenizer.__name__
        settings[RECORD] = make_record(path.removesuffix(DICTIONARY_FILE) + "tokenizer.json", self.dictionary)
        write_json(file_names[0], settings)
        return (*saved, path, *save_code(save_directory))

    def _upload_modified_files(self, *args: Any, **kwargs: Any) -> Any:
        """Both `push_to_hub` and `save_pretrained(push_to_hub=True)` end here."""
        if self.terms is not None:
            logging.get_logger("transformers.lasa").warning(PUBLISHED)
        return super()._upload_modified_files(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        # Which warnings were shown must not change the `datasets` fingerprint.
        return {**self.__dict__, "deprecation_warnings": {}}


class _PicklableLock:
    def __init__(self) -> None:
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


def _as_plain_text(value: Any) -> Any:
    """Turn columns, arrays and tuples into lists, and lone surrogates, which the backend rejects, into U+FFFD."""
    if isinstance(value, str):
        return value if value.isascii() else SURROGATE.sub("\ufffd", value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | Mapping | set | frozenset):
        items = list(value)
        if _are_plain_texts(items):
            return [item if item.isascii() else _as_plain_text(item) for item in items]
        return list(map(_as_plain_text, items))
    return value


def _are_plain_texts(items: Any) -> bool:
    return isinstance(items, list) and set(map(type, items)) == {str}


def _holds_several(item: Any, pre_split: bool) -> bool:
    """Whether this is a batch or a pair, as opposed to one text."""
    return isinstance(item, list) and (not pre_split or (bool(item) and isinstance(item[0], list)))

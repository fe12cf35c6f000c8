"""The method's variants, as settings that are saved with a checkpoint."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from ..common.messages import listed_quoted, logger, warn
from ..core.configuration_lasa import LaSAConfig
from ..core.errors_lasa import LaSAError
from ..core.tokenization_lasa import LaSATokenizer

_OF_THE_HEAD = ("head_type", "use_first_token", "use_mean")
_OF_THE_TOKENIZER = ("segmenter", "max_spans", "max_span_length")


@dataclass(frozen=True)
class Variant:
    """Whatever is `None` stays as the checkpoint has it, or at its default."""

    segmenter: str | None = None
    head_type: str | None = None
    use_first_token: bool | None = None
    max_spans: int | None = None
    max_span_length: int | None = None
    dictionary_size: int | None = None
    use_mean: bool | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any] | None) -> Self:
        """Check the settings now, before any model is loaded."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in settings or {} if name not in known]:
            raise LaSAError(f"There is no setting {listed_quoted(unknown)}. A variant has {listed_quoted(known)}.")
        variant = cls(**settings or {})
        LaSAConfig(**variant.head_settings())
        LaSATokenizer._check_settings(**variant._given(_OF_THE_TOKENIZER))
        if (size := variant.dictionary_size) is not None and (type(size) is not int or size < 0):
            raise LaSAError(f"`dictionary_size` has to be a whole number from 0 up, not {size!r}.")
        return variant

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name, value in self.settings().items() if name in names}

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def head_settings(self) -> dict[str, Any]:
        return self._given(_OF_THE_HEAD)

    def apply_to(self, tokenizer: LaSATokenizer) -> LaSATokenizer:
        for name, value in self._given(_OF_THE_TOKENIZER).items():
            setattr(tokenizer, name, value)
        if self.dictionary_size is not None:
            if 0 < self.dictionary_size < len(tokenizer.dictionary) and not any(
                n for _, n in tokenizer.dictionary.items()
            ):
                raise LaSAError("`dictionary_size` keeps the commonest phrases, and this dictionary has no counts.")
            tokenizer.dictionary = tokenizer.dictionary.most_frequent(self.dictionary_size)
        return tokenizer


def warn_on_pairs(config: LaSAConfig, tokenizer: LaSATokenizer, frozen: bool) -> None:
    if config.head_type == "cnn-aligned" and not frozen:
        warn("The head cnn-aligned suits `freeze_encoder`. On an encoder that trains, it can rate pairs as too alike.")
    if config.head_type == "cnn-cnn" and frozen:
        logger.info("For pairs on a frozen encoder, try `head_type='cnn-aligned'`, which compares the two texts.")
    if config.head_type == "cnn-aligned" and tokenizer.max_spans is not None:
        warn("`max_spans` counts through both texts, so it can leave cnn-aligned no second text to compare.")

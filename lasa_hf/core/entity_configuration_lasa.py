"""The configuration of an entity model."""

from typing import Any

from .configuration_lasa import LaSAConfig
from .entity_decoding_lasa import DEFAULT_THRESHOLD, OVERLAPS, check_threshold
from .errors_lasa import LaSAError

_ENTRY = "auto_entities_lasa"


class LaSAEntityConfig(LaSAConfig):
    """Settings of `LaSAForEntityRecognition`, beside those of `LaSAConfig`. The labels are the entity types.

    Its model type is its own, so that no reader mistakes the checkpoint for a classifier's or a tagger's.

    Args:
        max_entity_length: The most pieces in an entity. The head's cost grows with it, and its weights depend on it.
        span_hidden_size: The width of the layer that reads a span's first, last and mean vectors together.
        entity_overlap: Whether predicted entities may lie within one another (`"nested"`), also cross or coincide
            (`"any"`), or share no text (`"none"`).
        entity_threshold: The score above which a span is an entity.
        whole_words: Whether predicted entities have to begin and end where words do.
    """

    model_type = "lasa-entities"

    max_entity_length: int = 24
    span_hidden_size: int = 64
    entity_overlap: str = "nested"
    entity_threshold: float = DEFAULT_THRESHOLD
    whole_words: bool = True

    __eq__ = LaSAConfig.__eq__

    def __post_init__(self, **kwargs: Any) -> None:
        kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        self.auto_map = {"AutoConfig": f"{_ENTRY}.LaSAEntityConfig", "AutoModel": f"{_ENTRY}.LaSAForEntityRecognition"}
        # `pipeline` demands `trust_remote_code` of a config with this attribute, even for a task that is registered.
        # So only a checkpoint's copy of this class has it, though every config.json does.
        if not __name__.startswith("lasa_hf."):
            self.custom_pipelines = _custom_pipelines()

    def check_settings(self) -> None:
        super().check_settings()
        for name in ("max_entity_length", "span_hidden_size"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise LaSAError(f"`{name}` has to be a positive whole number, not {value!r}.")
        if self.entity_overlap not in OVERLAPS:
            raise LaSAError(f"`entity_overlap` has to be one of {OVERLAPS}, not {self.entity_overlap!r}.")
        check_threshold(self.entity_threshold, "entity_threshold")
        if not isinstance(self.whole_words, bool):
            raise LaSAError(f"`whole_words` has to be True or False, not {self.whole_words!r}.")

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read any LaSA checkpoint's config as this class's own, so that an entity model can start from it."""
        settings, unused = super().get_config_dict(*args, **kwargs)
        if settings.get("model_type") == LaSAConfig.model_type:
            settings["model_type"] = cls.model_type
        return settings, unused

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if kwargs.get("id2label"):
            # Transformers would keep the old one, from which the collator would number the types.
            kwargs.setdefault("label2id", {label: int(number) for number, label in kwargs["id2label"].items()})
        return super().from_dict(config_dict, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"custom_pipelines": _custom_pipelines()}

    def to_diff_dict(self) -> dict[str, Any]:
        return super().to_diff_dict() | {"custom_pipelines": _custom_pipelines()}


def _custom_pipelines() -> dict[str, Any]:
    return {"entity-recognition": {"impl": f"{_ENTRY}.EntityRecognitionPipeline", "pt": ["AutoModel"], "type": "text"}}

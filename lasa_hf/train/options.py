"""What a user asks of a training run, in `train` and `compare` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ..core.errors_lasa import LaSAError
from ..predict.devices import Device
from .arguments import check_arguments, check_batch_size, check_device


@dataclass(frozen=True)
class Options:
    """As `train` describes them. `arguments` are fields of `TrainingArguments`."""

    shots: int | None = None
    freeze_encoder: bool = False
    lora_rank: int | None = None
    extend_dictionary: int = 0
    max_length: int | None = None
    batch_size: int | None = None
    show_progress: bool = False
    arguments: Mapping[str, Any] = field(default_factory=dict)
    device: Device = None
    recipe: str = "auto"
    descriptions: Mapping[str, Sequence[str]] | None = None
    keep_labels: bool | None = None
    estimate: bool = True

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """From keywords, of which those that name no option are `arguments`."""
        own = {each.name: settings.pop(each.name) for each in fields(cls) if each.name in settings}
        return cls(**own, arguments=settings)

    def __post_init__(self) -> None:
        check_arguments(self.arguments)
        check_batch_size(self.batch_size, self.arguments)
        check_device(self.device, self.arguments)
        if self.recipe not in ("auto", "standard", "few-labels"):
            raise LaSAError(f"`recipe` has to be 'auto', 'standard' or 'few-labels', not {self.recipe!r}.")
        for name, least in (("shots", 1), ("lora_rank", 1), ("extend_dictionary", 0)):
            value = getattr(self, name)
            if value is not None and (not hasattr(value, "__index__") or value < least):
                raise LaSAError(f"`{name}` has to be a whole number of at least {least}, not {value!r}.")

    @property
    def seed(self) -> int:
        return self.arguments.get("seed", 42)

"""A masked language model with the span boundary objective."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from ..core.files_lasa import StrPath
from ..core.packing_lasa import EncoderRunner
from .boundary import BoundaryHead, MaskedPieces
from .masked_lm import check_architecture, load_masked_lm, vocabulary_logits
from .masking import IGNORED


@dataclass
class SpanBoundaryOutput(ModelOutput):
    """`loss` is what to train on. `mlm_loss` and `sbo_loss` are its parts, as means over the batch's masked pieces."""

    loss: Tensor | None = None
    mlm_loss: Tensor | None = None
    sbo_loss: Tensor | None = None


class SpanBoundaryModel(nn.Module):
    """Trains an encoder on masked-LM plus SpanBERT's span boundary objective (SBO).

    Each run of pieces whose `labels` are not -100 is a span. Vocabulary logits are computed for those pieces only, and
    padding is skipped. After training, `model.masked_lm.save_pretrained(folder)` saves a plain encoder.

    Args:
        masked_lm: A model from `AutoModelForMaskedLM`. It is trained in place.

    Example:
        >>> model = SpanBoundaryModel.from_encoder_pretrained("distilbert/distilbert-base-uncased")
        >>> model(**DataCollatorForSpanMasking(tokenizer)(examples)).loss
    """

    main_input_name = "input_ids"
    # Batches hold unequal numbers of labels; only the Trainer's total makes accumulation equal to one large batch.
    accepts_loss_kwargs = True

    def __init__(self, masked_lm: PreTrainedModel):
        super().__init__()
        check_architecture(masked_lm.config)
        self.masked_lm = masked_lm
        head = BoundaryHead(masked_lm.config.hidden_size, masked_lm.get_input_embeddings())
        self.span_boundary = head.to(masked_lm.device, masked_lm.dtype)
        self._runner = EncoderRunner(masked_lm.base_model)
        self.register_state_dict_post_hook(_drop_tied_weights)
        self.register_load_state_dict_pre_hook(_restore_tied_weights)

    @classmethod
    def from_encoder_pretrained(cls, encoder_name_or_path: StrPath, **kwargs: Any) -> Self:
        """Load a plain encoder with its masked-LM head, and warn if it has none.

        Args:
            encoder_name_or_path: A Hub name or a folder.
            **kwargs: What `AutoModelForMaskedLM.from_pretrained` takes.
        """
        return cls(load_masked_lm(encoder_name_or_path, **kwargs)).eval()

    @property
    def config(self) -> PreTrainedConfig:
        return self.masked_lm.config

    def get_input_embeddings(self) -> nn.Embedding:
        return self.masked_lm.get_input_embeddings()

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """As for any Transformers model. Call it here and not on `masked_lm`, so that both heads follow."""
        embeddings = self.masked_lm.resize_token_embeddings(*args, **kwargs)
        bias = self.span_boundary.bias.detach()
        self.span_boundary.bias = nn.Parameter(nn.functional.pad(bias, (0, embeddings.num_embeddings - len(bias))))
        return embeddings

    def __getattr__(self, name: str) -> Any:
        # The Trainer switches checkpointing on by a method whose name depends on the version of Transformers.
        if name.startswith(("gradient_checkpointing_", "activation_checkpointing_")):
            return getattr(self.masked_lm, name)
        return super().__getattr__(name)

    def forward(
        self,
        input_ids: Tensor,
        labels: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> SpanBoundaryOutput:
        """The losses of a batch from `DataCollatorForSpanMasking`."""
        inputs = {"input_ids": input_ids, "token_type_ids": token_type_ids}
        hidden = self._runner(self.masked_lm.base_model, inputs, attention_mask).last_hidden_state
        pieces = MaskedPieces.find(labels != IGNORED)
        targets = labels[pieces.row, pieces.column]
        mlm, sbo = (
            nn.functional.cross_entropy(logits.float(), targets, reduction="sum")
            for logits in (
                vocabulary_logits(self.masked_lm, hidden[pieces.row, pieces.column]),
                self.span_boundary(hidden, pieces, self.get_input_embeddings().weight),
            )
        )
        count = max(1, len(targets))  # A batch of short rows may have nothing masked.
        total = kwargs.get("num_items_in_batch")
        divisor = count if total is None else torch.as_tensor(total, device=mlm.device).clamp(min=1)
        return SpanBoundaryOutput((mlm + sbo) / divisor, mlm.detach() / count, sbo.detach() / count)


def _tied_names(model: nn.Module) -> dict[str, str]:
    """Each further name of a shared weight, with its first."""
    first = {id(weight): name for name, weight in model.named_parameters()}
    every = model.named_parameters(remove_duplicate=False)
    return {name: first[id(weight)] for name, weight in every if name != first[id(weight)]}


def _drop_tied_weights(model: nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """The Trainer's checkpoints are safetensors files, which cannot hold one tensor twice."""
    for name in _tied_names(model):
        weights.pop(prefix + name, None)


def _restore_tied_weights(model: nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, first in _tied_names(model).items():
        if prefix + first in weights:
            weights.setdefault(prefix + name, weights[prefix + first])

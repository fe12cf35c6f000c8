"""The entity model."""

from torch import Tensor, nn
from transformers import initialization

from .entity_configuration_lasa import LaSAEntityConfig
from .entity_head_lasa import EntityHead, entity_loss
from .modeling_lasa import _LaSAClassifier
from .term_layers_lasa import ListedSpans


class LaSAForEntityRecognition(_LaSAClassifier):
    """Scores every span of up to `config.max_entity_length` pieces for every type, so entities may nest or overlap.

    `logits[row, i, k, type]` is the log-odds that the pieces from `i` to `i + k` are an entity of that type.

    `labels` is `(batch, entities, 3)`, each entity as `[first piece, the piece after the last, type]`, and padded with
    -100. Every other span is learned as no entity, unless it touches a range whose type is -100, such as the part of
    an entity that a window holds. `DataCollatorForEntityRecognition` makes such batches.

    Example:
        >>> LaSAForEntityRecognition.from_encoder_pretrained(name, id2label={0: "Chemical", 1: "Disease"})
    """

    config_class = LaSAEntityConfig
    _head_class = EntityHead
    _term_layer_class = ListedSpans
    # The loss is a mean over rows, so the Trainer has to divide it by the accumulation steps.
    accepts_loss_kwargs = False

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, EntityHead):
            initialization.zeros_(module.length_vectors)
            initialization.zeros_(module.length_logits)

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | None) -> Tensor:
        return entity_loss(logits, labels)

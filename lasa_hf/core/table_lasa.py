"""An encoder without attention: a table of vectors for pieces, and for pairs of neighbouring pieces."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, initialization
from transformers.modeling_outputs import BaseModelOutput

from .errors_lasa import LaSAError

# Saved tables rely on its value.
_HASH_FACTOR = 1_000_003


class TableConfig(PreTrainedConfig):
    """The `text_config` of what `lasa distill` trains.

    Args:
        piece_rows: How many vectors there are for pieces. `rows` gives each piece's, and the first is zero.
        bigram_rows: How many there are for pairs of pieces, which a hash spreads over them.
        piece_dropout: The share of the pieces that training leaves out of each text.
    """

    model_type = "lasa-table"

    vocab_size: int = 30522
    hidden_size: int = 64
    piece_rows: int = 22_000
    bigram_rows: int = 12_007
    piece_dropout: float = 0.25
    pad_token_id: int | None = None


class Table(PreTrainedModel):
    """A piece's vector is its own, plus that of the pair which it begins."""

    config_class = TableConfig
    # It has no attention to choose.
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = True
    rows: Tensor

    def __init__(self, config: TableConfig):
        super().__init__(config)
        self.register_buffer("rows", torch.zeros(config.vocab_size, dtype=torch.int32))
        self.piece_embeddings = nn.Embedding(config.piece_rows, config.hidden_size, padding_idx=0)
        self.bigram_embeddings = nn.Embedding(config.bigram_rows, config.hidden_size, padding_idx=0)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self:
            initialization.copy_(self.rows, torch.arange(len(self.rows)) % self.config.piece_rows)

    def get_input_embeddings(self) -> nn.Module:
        return self.piece_embeddings

    def set_input_embeddings(self, value: nn.Module) -> None:
        raise LaSAError(
            "A distilled table keeps its vocabulary. Give the new tokens to its teacher, and distil again."
        )

    def forward(
        self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, **options: Any
    ) -> BaseModelOutput:
        if input_ids is None:
            raise LaSAError("A distilled table looks its pieces up, so it needs `input_ids`.")
        is_real = torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask != 0
        if self.training:
            is_real = is_real & (torch.rand_like(input_ids, dtype=torch.float32) >= self.config.piece_dropout)
        following = nn.functional.pad(((input_ids + 1) * is_real)[:, 1:], (0, 1))
        bigrams = (input_ids * _HASH_FACTOR + following) % (self.config.bigram_rows - 1) + 1
        vectors = self.piece_embeddings(self.rows[input_ids] * is_real)
        vectors = vectors + self.bigram_embeddings(bigrams * (is_real & (following > 0)))
        return BaseModelOutput(vectors, (vectors,) if options.get("output_hidden_states") else None)


AutoConfig.register(TableConfig.model_type, TableConfig, exist_ok=True)
AutoModel.register(TableConfig, Table, exist_ok=True)

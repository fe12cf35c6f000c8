"""The span boundary objective: predicting a masked span from the two vectors just outside it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_POSITION_WIDTH = 200
# Later pieces of a longer span share the last embedding.
_POSITIONS = 64


class MaskedPieces(NamedTuple):
    """Each masked piece's row and column, and the columns just before and just after its span."""

    row: Tensor
    column: Tensor
    before: Tensor
    after: Tensor

    @classmethod
    def find(cls, is_masked: Tensor) -> "MaskedPieces":
        """A span is a run of masked pieces."""
        length = is_masked.shape[1]
        columns = torch.arange(length, device=is_masked.device)
        before = torch.where(is_masked, -1, columns).cummax(dim=1).values
        after = torch.where(is_masked, length, columns).flip(1).cummin(dim=1).values.flip(1)
        row, column = is_masked.nonzero().unbind(1)
        return cls(row, column, before[row, column], after[row, column])


class BoundaryHead(nn.Module):
    """Vocabulary logits from `f([x_before ; x_after ; position in the span])`, decoded by the input embeddings."""

    def __init__(self, hidden_size: int, embeddings: nn.Embedding):
        super().__init__()
        self.positions = nn.Embedding(_POSITIONS, _POSITION_WIDTH)
        self.transform = nn.Sequential(
            nn.Linear(2 * hidden_size + _POSITION_WIDTH, hidden_size),
            nn.GELU(),
            nn.LayerNorm(hidden_size),
            nn.Linear(hidden_size, embeddings.embedding_dim),
            nn.GELU(),
            nn.LayerNorm(embeddings.embedding_dim),
        )
        self.bias = nn.Parameter(torch.zeros(embeddings.num_embeddings))

    def forward(self, hidden: Tensor, pieces: MaskedPieces, decoder: Tensor) -> Tensor:
        # A span at the edge of a row without special tokens has zeros for a boundary.
        framed = nn.functional.pad(hidden, (0, 0, 1, 1))
        position = self.positions((pieces.column - pieces.before - 1).clamp(max=_POSITIONS - 1))
        features = [framed[pieces.row, pieces.before + 1], framed[pieces.row, pieces.after + 1], position]
        return nn.functional.linear(self.transform(torch.cat(features, dim=1)), decoder, self.bias)

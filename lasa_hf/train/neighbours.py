"""Letting what is known of each text flow to the texts most like it (label spreading; Zhou et al. 2004)."""

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

SHARE = 0.9

_NEIGHBOURS, _SHARPNESS = 10, 10.0
_ROUNDS = 20
_ROWS_AT_ONCE = 1000


class Neighbours:
    """Links each vector to its nearest, in both directions. The time is quadratic, so callers bound their number."""

    def __init__(self, vectors: Tensor):
        vectors, count = nn.functional.normalize(vectors - vectors.mean(0)), len(vectors)
        nearest = []
        for start in range(0, count, _ROWS_AT_ONCE):
            cosines = vectors[start : start + _ROWS_AT_ONCE] @ vectors.T
            cosines.diagonal(start).fill_(-torch.inf)
            nearest.append(cosines.topk(min(_NEIGHBOURS, count - 1)))
        cosines, columns = map(torch.cat, zip(*nearest, strict=True))
        rows = torch.arange(count).repeat_interleave(columns.shape[1])
        links = csr_array(((_SHARPNESS * cosines).softmax(1).flatten(), (rows, columns.flatten())), (count, count))
        self._links = links + links.T

    def spread(self, values: Tensor, share: float = SHARE, fixed: int = 0) -> Tensor:
        """Each row takes that `share` from its neighbours, and they from theirs. The `fixed` first rows only give."""
        own = spread = values.numpy()
        shares = share / self._links.sum(1)[:, None]
        for _ in range(_ROUNDS):
            spread = (1 - share) * own + shares * (self._links @ spread)
            spread[:fixed] = own[:fixed]
        return torch.from_numpy(spread)

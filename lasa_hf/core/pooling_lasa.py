"""Making one vector of each group: a span's pieces, or a row's spans.

All run on a flat list of vectors with a group number each, never on a spans × length grid. A new way is a `Pooling`
with an entry in `POOLINGS`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .sizes_lasa import true_places


class Groups(NamedTuple):
    """Vectors in order, where neighbours with the same `number` form a group and -1 marks one to ignore."""

    vectors: Tensor
    number: Tensor

    @classmethod
    def select(cls, vectors: Tensor, number: Tensor, count: int | None) -> tuple["Groups", Tensor | None]:
        """Keep the `count` vectors that are not ignored, and say where they stood. With no count, all stay."""
        if count is None:
            return cls(vectors, number), None
        kept = true_places(number >= 0, count)
        return cls(vectors.index_select(0, kept), number[kept]), kept

    def reduce(self, group_count: int, how: str, initial: float = 0.0) -> Tensor:
        """The "amax" or "sum" of `initial` and each group's vectors. Row 0 is for the ignored ones."""
        index = (self.number + 1).unsqueeze(1).expand_as(self.vectors)
        pooled = self.vectors.new_full((group_count + 1, self.vectors.shape[1]), initial)
        return pooled.scatter_reduce(0, index, self.vectors, how)

    def maximum(self, group_count: int) -> Tensor:
        """Of each group's vectors; zero for an empty group."""
        lowest = torch.finfo(self.vectors.dtype).min
        pooled = self.reduce(group_count, "amax", lowest)[1:]
        return torch.where(pooled > lowest, pooled, 0.0)


class Pooling(nn.Module):
    def __init__(self, width: int, kernel_size: int):
        super().__init__()

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        """A vector for each group; zero for an empty one."""
        raise NotImplementedError

    def context(self, groups: Groups, group_count: int) -> Tensor:
        """What each vector learns of its group, for tagging. Their maximum has to be the group's vector."""
        return nn.functional.pad(self(groups, group_count), (0, 0, 1, 0))[groups.number + 1]


class ConvolutionPooling(Pooling):
    """The maximum of ReLU of one window centred on each vector, with zeros outside that vector's group."""

    extra_inputs = 0

    def __init__(self, width: int, kernel_size: int):
        super().__init__(width, kernel_size)
        self.kernel_size = kernel_size
        self.projection = nn.Linear((kernel_size + self.extra_inputs) * width, width)

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        return Groups(self.context(groups, group_count), groups.number).reduce(group_count, "amax")[1:]

    def context(self, groups: Groups, group_count: int) -> Tensor:
        return self.projection(torch.cat(self._windows(groups), dim=1)).relu()

    def _windows(self, groups: Groups) -> list[Tensor]:
        vectors, number = groups
        reach, count = self.kernel_size // 2, vectors.shape[0]
        padded = nn.functional.pad(vectors, (0, 0, reach, reach))
        padded_number = nn.functional.pad(number, (reach, reach), value=-1)
        return [
            padded[i : i + count]
            if i == reach
            else torch.where((padded_number[i : i + count] == number).unsqueeze(1), padded[i : i + count], 0.0)
            for i in range(self.kernel_size)
        ]


class AlignedPooling(ConvolutionPooling):
    """A convolution across spans that also reads how the span at its centre compares with the other text."""

    extra_inputs = 2

    def forward(self, groups: Groups, group_count: int, *compared: Tensor) -> Tensor:
        inputs = torch.cat([*self._windows(groups), *compared], dim=1)
        return Groups(self.projection(inputs).relu(), groups.number).reduce(group_count, "amax")[1:]


class MaxPooling(Pooling):
    def forward(self, groups: Groups, group_count: int) -> Tensor:
        return groups.maximum(group_count)


class AttentionPooling(Pooling):
    """The self-attentive pooling of Lin et al. (2017), with one hop: weights are `softmax(w · tanh(W v))`."""

    def __init__(self, width: int, kernel_size: int):
        super().__init__(width, kernel_size)
        self.keys = nn.Linear(width, width, bias=False)
        self.scorer = nn.Linear(width, 1, bias=False)

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        vectors, number = groups
        scores = self.scorer(self.keys(vectors).tanh()).float()
        highest = Groups(scores.detach(), number).reduce(group_count, "amax", torch.finfo(scores.dtype).min)
        weights = (scores - highest[number + 1]).exp()
        shares = weights / Groups(weights, number).reduce(group_count, "sum")[number + 1]
        return Groups(shares.to(vectors.dtype) * vectors, number).reduce(group_count, "sum")[1:]


POOLINGS: dict[str, type[Pooling]] = {
    "cnn": ConvolutionPooling,
    "aligned": AlignedPooling,
    "max": MaxPooling,
    "attention": AttentionPooling,
}

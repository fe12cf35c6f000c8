"""Rows as the output layer sees them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ....predict.backends.torch import TorchBackend
from ....tasks.encoding import Inputs
from ...calibration import target_matrix
from ...start import output_layer


def read_vectors(reader: TorchBackend, rows: Sequence[Inputs]) -> Tensor:
    with output_layer(reader.model).register_forward_hook(lambda _, given, __: given[0]):
        return torch.stack(reader.logits(rows))


class Points(NamedTuple):
    """Encoded `rows`, what the output layer reads of each, and `targets` with a 1 for each of its labels."""

    rows: list[Inputs]
    vectors: Tensor
    targets: Tensor

    @classmethod
    def read(cls, reader: TorchBackend, rows: Sequence[Inputs]) -> Self:
        output = output_layer(reader.model)
        if not rows:
            return cls([], torch.empty(0, output.in_features), torch.empty(0, output.out_features))
        inputs = [{name: value for name, value in row.items() if name != "labels"} for row in rows]
        vectors = read_vectors(reader, inputs)
        return cls(list(rows), vectors, target_matrix([row["labels"] for row in rows], output.out_features))

    def plus(self, other: "Points") -> "Points":
        vectors, targets = torch.cat([self.vectors, other.vectors]), torch.cat([self.targets, other.targets])
        return Points(self.rows + other.rows, vectors, targets)

    @property
    def counts(self) -> Tensor:
        return self.targets.sum(0)

    def class_means(self) -> Tensor:
        """Zero for a label without rows."""
        return self.targets.T @ self.vectors / self.counts.clamp(min=1).unsqueeze(1)

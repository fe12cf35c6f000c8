"""A vector for each text, from inside a model."""

from collections.abc import Sequence

import numpy as np
import torch

from ..tasks.encoding import Inputs
from .backends.torch import TorchBackend


@torch.inference_mode()
def mean_vectors(backend: TorchBackend, rows: Sequence[Inputs], depths: Sequence[float] = (1.0,)) -> np.ndarray:
    """The mean over each row's pieces, of unit length. A depth is 0 for the embeddings, and 1 for the last layer."""
    vectors: dict[int, torch.Tensor] = {}
    for members, batch in backend.batches(rows):
        layers = backend.model.base_model(**batch, output_hidden_states=True).hidden_states
        real = batch["attention_mask"].unsqueeze(2)
        sums = [(layers[round(depth * (len(layers) - 1))].float() * real).sum(1) for depth in depths]
        joined = torch.cat([torch.nn.functional.normalize(each) for each in sums], dim=1) / len(depths) ** 0.5
        vectors.update(zip(members, joined.cpu(), strict=True))
    return torch.stack([vectors[row] for row in range(len(rows))]).numpy()

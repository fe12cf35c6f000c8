"""A vector for each text, from inside a model."""

from collections.abc import Sequence

import numpy as np
import torch

from ..tasks.encoding import Inputs
from .backends.torch import TorchBackend


@torch.inference_mode()
def mean_vectors(backend: TorchBackend, rows: Sequence[Inputs], depth: float = 1.0) -> np.ndarray:
    """The mean over each row's pieces, of unit length. `depth` is 0 for the embeddings, and 1 for the last layer."""
    vectors: dict[int, torch.Tensor] = {}
    for members, batch in backend.batches(rows):
        layers = backend.model.base_model(**batch, output_hidden_states=True).hidden_states
        states = layers[round(depth * (len(layers) - 1))].float() * batch["attention_mask"].unsqueeze(2)
        vectors.update(zip(members, torch.nn.functional.normalize(states.sum(1)).cpu(), strict=True))
    return torch.stack([vectors[row] for row in range(len(rows))]).numpy()

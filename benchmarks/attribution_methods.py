"""Ways to share a prediction among spans. Each gives a span's contribution to one label's log-odds."""

import torch
from torch import Tensor

from lasa_hf.quality.explaining.masking import MaskedText

_GRADIENT_STEPS = 16


def occlusion(text: MaskedText, label: int) -> Tensor:
    """What is lost when one span alone is masked."""
    count = len(text.places)
    masked = torch.cat([torch.zeros(1, count), torch.eye(count)])
    odds = text.task.evidence(text.logits_without_spans(masked))[:, label]
    return odds[0] - odds[1:]


def integrated_gradients(text: MaskedText, label: int) -> Tensor:
    """Along the straight line from the mask token's embedding to each piece's."""
    model, tokenizer = text.backend.model, text.backend.full_tokenizer
    inputs = {name: torch.tensor(row).expand(_GRADIENT_STEPS, -1) for name, row in text.inputs.items()}
    ids = inputs.pop("input_ids")[0]
    with torch.no_grad():
        embed = model.get_input_embeddings()
        start = embed(torch.where(text.span_pieces.any(0), tokenizer.mask_token_id, ids))
        way = embed(ids) - start
    shares = (torch.arange(_GRADIENT_STEPS) + 0.5) / _GRADIENT_STEPS
    points = (start + shares[:, None, None] * way).requires_grad_()
    odds = text.task.evidence(model(inputs_embeds=points, **inputs).logits)[:, label]
    (gradients,) = torch.autograd.grad(odds.sum(), points)
    return text.span_pieces.float() @ (gradients.mean(0) * way).sum(1)

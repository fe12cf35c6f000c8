"""The head as its authors' release reads the paper, under this package's segmentation and recipe.

Windows look forward over a zero-filled grid of a fixed size whose empty slots reach the maximum, each special token is
a span, and the first token's vector goes through BERT's pooler.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel, BertPreTrainedModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from lasa_hf import LaSATokenizer
from lasa_hf.quality.comparing.arms import Arm
from lasa_hf.tasks import Task

SPANS, SPAN_LENGTH, KERNEL_SIZE = 64, 16, 3


def convolve_and_pool(layer: nn.Linear, grid: Tensor) -> Tensor:
    """`(groups, slots, width)` to `(groups, width)`, with a window starting at each slot that has room for one."""
    return layer(grid.unfold(1, KERNEL_SIZE, 1).transpose(2, 3).flatten(2)).relu().amax(dim=1)


class AuthorsRelease(BertPreTrainedModel):
    accepts_loss_kwargs = False

    def __init__(self, config: BertConfig):
        super().__init__(config)
        self.bert = BertModel(config)
        self.within_spans = nn.Linear(KERNEL_SIZE * config.hidden_size, config.hidden_size)
        self.across_spans = nn.Linear(KERNEL_SIZE * config.hidden_size, config.hidden_size)
        self.dropout = nn.Dropout(0.1)
        self.classifier = nn.Linear(2 * config.hidden_size, config.num_labels)
        self.post_init()

    def span_vectors(self, hidden: Tensor, span_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """`(rows, SPANS, width)`. Slots and spans that add nothing new to a maximum are computed only once."""
        columns = torch.arange(span_ids.shape[1], device=span_ids.device)
        opens = (attention_mask != 0) & ((span_ids == 0) | (span_ids != nn.functional.pad(span_ids, (1, -1))))
        span = opens.cumsum(dim=1) - 1
        slot = columns - (opens * columns).cummax(dim=1).values
        kept = (attention_mask != 0) & (span < SPANS) & (slot < SPAN_LENGTH)
        places, group = (kept.nonzero()[:, 0] * SPANS + span[kept]).unique(return_inverse=True)
        slots = min(int(slot[kept].max()) + 1 + KERNEL_SIZE, SPAN_LENGTH)
        grid = hidden.new_zeros(len(places) + 1, slots, hidden.shape[2]).index_put((group, slot[kept]), hidden[kept])
        filled, empty = convolve_and_pool(self.within_spans, grid).split([len(places), 1])
        return empty.repeat(len(hidden) * SPANS, 1).index_copy(0, places, filled).unflatten(0, (-1, SPANS))

    def forward(
        self, span_ids: Tensor, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor, labels: Any = None
    ) -> SequenceClassifierOutput:
        encoded = self.bert(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        spans = self.dropout(self.span_vectors(encoded.last_hidden_state, span_ids, attention_mask))
        sentence = self.dropout(convolve_and_pool(self.across_spans, spans))
        logits = self.classifier(torch.cat([sentence, encoded.pooler_output], dim=1))
        return SequenceClassifierOutput(
            None if labels is None else nn.functional.cross_entropy(logits, labels), logits
        )


@dataclass(frozen=True)
class AuthorsReleaseArm(Arm):
    plain: bool = True  # Its encoder is a stock one.

    def load(self, task: Task) -> tuple[PreTrainedModel, LaSATokenizer]:
        model = AuthorsRelease.from_pretrained(self.model, **task.config_settings())
        return model, LaSATokenizer.from_encoder_pretrained(self.model)

"""A student without attention: its table starts as what the teacher makes of each piece, and all of it trains."""

import math
from pathlib import Path
from typing import Any

import torch
from tokenizers.pre_tokenizers import BertPreTokenizer
from torch import Tensor
from transformers import PreTrainedModel

from ...core.backend_lasa import separate_words
from ...core.configuration_lasa import MEAN_HEAD, LaSAConfig
from ...core.modeling_lasa import LaSAModel
from ...core.table_lasa import TableConfig
from ...phrases.dictionary import PhraseDictionary
from ...predict.backends.base import chunks
from ...predict.backends.torch import TorchBackend
from ...predict.backends.words import BY_WORDS, special_ids
from ...tokenizer import LaSATokenizer
from ..recipe import Recipe, move_to_own_group

# At the full rate, rare bigrams learn the pool by heart.
BIGRAM_RATE_SHARE = 0.2

_SEEN_ROWS, _MOST_EPOCHS = 150_000, 30
# What a piece that no text has counts for, when the table's directions are chosen.
_UNSEEN_WEIGHT = 0.1
_BATCH_ROWS = 128


class Student(Recipe):
    name = "student"
    trains_embeddings = True

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        return {
            "num_train_epochs": min(math.ceil(_SEEN_ROWS / rows), _MOST_EPOCHS),
            "learning_rate": 0.01,
            "warmup_steps": 0.1,
            "max_grad_norm": 0.0,
            "bf16": False,
            "save_strategy": "no",
            "batch_size": min(128, math.ceil(rows / 16)),
        }

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:
        bigrams = model.base_model.encoder.bigram_embeddings.parameters()
        move_to_own_group(trainer.create_optimizer(), bigrams, BIGRAM_RATE_SHARE * trainer.args.learning_rate)


def save_table(teacher: TorchBackend, texts: list[str], folder: Path, width: int = TableConfig.hidden_size) -> None:
    """A checkpoint to start from. The pieces of the texts have a vector, and then the vocabulary's commonest words."""
    tokenizer = _tokenizer(teacher.tokenizer)
    counts = torch.zeros(len(tokenizer))
    for chunk in chunks(texts, len):
        pieces = [piece for row in tokenizer.backend_tokenizer.encode_batch_fast(chunk) for piece in row.ids]
        counts += torch.tensor(pieces).bincount(minlength=len(counts))
    names = tokenizer.convert_ids_to_tokens(list(range(len(counts))))
    counts += _UNSEEN_WEIGHT * torch.tensor([len(name or "") > 1 and name[-1].isalnum() for name in names])
    known = getattr(teacher.config, "vocab_size", None)  # Added tokens may lie beyond its embeddings.
    kept = counts[:known].argsort(descending=True, stable=True)[: TableConfig.piece_rows - 1]
    table = TableConfig(vocab_size=len(counts), hidden_size=width, piece_rows=len(kept) + 1)
    table.pad_token_id = tokenizer.pad_token_id
    model = LaSAModel(LaSAConfig(text_config=table, head_type=MEAN_HEAD))
    with torch.no_grad():
        vectors = _principal_components(_read_alone(teacher, kept), counts[kept], width)
        model.encoder.piece_embeddings.weight[1:, : vectors.shape[1]] = vectors
        model.encoder.bigram_embeddings.weight.zero_()
        model.encoder.rows.zero_()[kept] = torch.arange(1, len(kept) + 1, dtype=torch.int32)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tokenizer(own: Any) -> LaSATokenizer:
    """The teacher's pieces, with no phrases or terms."""
    tokenizer = LaSATokenizer(
        tokenizer_object=own.backend_tokenizer,
        dictionary=PhraseDictionary(),
        model_input_names=["input_ids", "attention_mask"],
        model_max_length=own.model_max_length,
        truncation_side=own.truncation_side,
        split_special_tokens=own.split_special_tokens,
        **own.special_tokens_map,
    )
    if not isinstance(tokenizer.backend_tokenizer.pre_tokenizer, BertPreTokenizer):
        separate_words(tokenizer)
    tokenizer.init_kwargs[BY_WORDS] = True
    return tokenizer


@torch.no_grad()
def _read_alone(teacher: TorchBackend, pieces: Tensor) -> Tensor:
    """The mean of the teacher's last vectors for each piece, as a text of its own."""
    model, (before, after) = teacher.model, special_ids(teacher.tokenizer.backend_tokenizer)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    rows = torch.tensor([[*before, piece, *after] for piece in pieces.tolist()], device=model.device)
    outputs = (encoder(input_ids=ids, attention_mask=torch.ones_like(ids)) for ids in rows.split(_BATCH_ROWS))
    return torch.cat([output.last_hidden_state.float().mean(1).cpu() for output in outputs])


def _principal_components(vectors: Tensor, weights: Tensor, count: int) -> Tensor:
    """Scaled so that their values are 1 on average."""
    centred = vectors - weights @ vectors / weights.sum()
    reduced = centred @ torch.linalg.eigh(centred.T * weights @ centred).eigenvectors[:, -count:]
    return reduced / reduced.square().mean().sqrt()

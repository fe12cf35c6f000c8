"""Other students of about the same size, from the same table and schedule, in a plain loop that is quick."""

from collections import Counter
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import get_linear_schedule_with_warmup

from lasa_hf import LaSAModel, LaSATokenizer
from lasa_hf.core.heads_lasa import SequenceHead
from lasa_hf.core.table_lasa import TableConfig
from lasa_hf.phrases.dictionary import english_dictionary
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.train.options import Options
from lasa_hf.train.recipes.student import BIGRAM_RATE_SHARE, Student, save_table

from ..entities.corpora import Row
from ..store import Result
from . import STORE
from .teachers import CORPORA, accuracy, taught, teacher_of

CONTROLS = {
    "pieces": "Pieces alone",
    "bigrams": "With bigrams (the default)",
    "phrases": "With the dictionary's phrases",
    "cnn": "With the CNN, unsegmented",
    "spans": "With the span head",
}
# Without a second table, the first is wider.
_WIDE = 96
_CONVOLUTION_RATE = 3e-3


def _phrases(ids: list[int], spans: list[int]) -> list[tuple[int, ...]]:
    """For each piece, the span that it begins if that has several."""
    groups = [tuple(piece for piece, _ in group) for _, group in groupby(zip(ids, spans, strict=True), lambda x: x[1])]
    return [group if len(group) > 1 and not at else () for group in groups for at in range(len(group))]


class _Control(nn.Module):
    def __init__(self, kind: str, base: LaSAModel, labels: int):
        super().__init__()
        config, self.kind, self.table = base.config, kind, base.encoder
        config.num_labels, config.use_mean, config.use_first_token = labels, True, False
        config.head_type = "cnn-cnn" if kind in ("cnn", "spans") else "mean"
        self.head = SequenceHead(config)

    def forward(self, ids: Tensor, spans: Tensor, phrases: Tensor) -> Tensor:
        width = int((ids > 0).sum(1).max())
        ids, spans, phrases = ids[:, :width], spans[:, :width], phrases[:, :width]
        if self.kind == "bigrams":
            vectors = self.table(ids, ids > 0).last_hidden_state
        else:
            kept = (ids > 0) & (torch.rand(ids.shape) >= self.training * self.table.config.piece_dropout)
            vectors = self.table.piece_embeddings(self.table.rows[ids] * kept)
            if self.kind == "phrases":
                vectors = vectors + self.table.bigram_embeddings(phrases * kept)
        return self.head(vectors, spans, None, False)[0]


def _encoded(tokenizer: LaSATokenizer, *parts: list[Row]) -> list[list[Tensor]]:
    """The ids, the spans and the phrases of each part. The first one's commonest phrases have numbers."""
    encoded = [tokenizer([row["text"] for row in rows], truncation=True) for rows in parts]
    phrases = [list(map(_phrases, each["input_ids"], each["span_ids"])) for each in encoded]
    common = Counter(phrase for row in phrases[0] for phrase in row if phrase).most_common(TableConfig.bigram_rows - 1)
    numbers = {phrase: number for number, (phrase, _) in enumerate(common, 1)}
    columns = (
        (each["input_ids"], each["span_ids"], [[numbers.get(phrase, 0) for phrase in row] for row in own])
        for each, own in zip(encoded, phrases, strict=True)
    )
    return [[nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True) for rows in part] for part in columns]


def _table(teacher: TorchBackend, texts: list[str], folder: Path) -> Result:
    save_table(teacher, texts, folder, _WIDE)
    return {}


def _narrowed(wide: LaSAModel, width: int) -> LaSAModel:
    """The table's columns are principal components, the strongest last."""
    wide.config.hidden_size, weights = width, wide.state_dict()
    for name in ("encoder.piece_embeddings.weight", "encoder.bigram_embeddings.weight"):
        part = weights[name][:, -width:]
        weights[name] = part / part.square().mean().sqrt().clamp(min=1e-6)
    model = LaSAModel(wide.config)
    model.load_state_dict(weights)
    return model


def control(name: str, kind: str, seed: int, _: Path) -> Result:
    teacher, rows, scored = TorchBackend.load(teacher_of(name)), taught(name), CORPORA[name].scored()
    task: Any = teacher.task
    width = TableConfig.hidden_size if kind in ("bigrams", "phrases") else _WIDE
    STORE.run_once(f"{name}.table", partial(_table, teacher, [row["text"] for row in rows]), wait=True)
    folder = STORE.runs / f"{name}.table"
    tokenizer = LaSATokenizer.from_pretrained(folder)
    tokenizer.dictionary = english_dictionary()
    tokenizer.segmenter = "dictionary" if kind in ("phrases", "spans") else "none"
    inputs, test = _encoded(tokenizer, rows, scored)
    targets = torch.tensor([task.soft_target(row["soft_label"]) for row in rows])

    torch.manual_seed(seed)
    model = _Control(kind, _narrowed(LaSAModel.from_pretrained(folder), width), len(task.labels)).train()
    schedule = Student(task, Options()).schedule(len(rows), width)
    rate = schedule["learning_rate"]
    own_rates = {"_spans": _CONVOLUTION_RATE, "bigram_": BIGRAM_RATE_SHARE * rate}
    groups = [
        {"params": [weight], "lr": next((own for part, own in own_rates.items() if part in key), rate)}
        for key, weight in model.named_parameters()
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    epochs = (torch.randperm(len(rows)) for _ in range(schedule["num_train_epochs"]))
    batches = [batch for order in epochs for batch in order.split(schedule["batch_size"])]
    rates = get_linear_schedule_with_warmup(optimizer, schedule["warmup_steps"] * len(batches), len(batches))
    for batch in batches:
        nn.functional.cross_entropy(model(*(column[batch] for column in inputs)), targets[batch]).backward()
        optimizer.step()
        rates.step()
        optimizer.zero_grad()
    with torch.no_grad():
        found = model.eval()(*test).argmax(1).tolist()
    return {"accuracy": accuracy((task.labels[at] for at in found), scored)}

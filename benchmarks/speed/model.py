"""Training steps, inference and memory."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from lasa_hf import LaSAForSequenceClassification, LaSATokenizer

from .timing import in_fresh_process, interleave, read_glue, report

BATCH_SIZE = 32
MAX_LENGTH = 128
BATCHES_PER_ROUND = 2
# As in the Trainer's length-grouped sampler.
BATCHES_SORTED_TOGETHER = 50
TASKS = ("cola", "mrpc")

Batch = dict[str, Tensor]
Row = dict[str, Any]


class Learner:
    """A classifier with its tokenizer, and the Trainer's default step."""

    def __init__(self, kind: str, args: argparse.Namespace, **head: str):
        torch.manual_seed(0)
        if kind == "LaSA":
            self.tokenizer = LaSATokenizer.from_encoder_pretrained(args.encoder)
            self.model = LaSAForSequenceClassification.from_encoder_pretrained(args.encoder, **head)
        else:
            self.tokenizer = AutoTokenizer.from_pretrained(args.encoder)
            self.model = AutoModelForSequenceClassification.from_pretrained(args.encoder)
        self.device = torch.device(args.device)
        self.model.to(self.device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=2e-5, fused=True)
        self.autocast = partial(torch.autocast, self.device.type, torch.bfloat16, enabled=args.precision == "bf16")

    def rows(self, task: str) -> list[Row]:
        columns, labels = read_glue(task)
        count = BATCH_SIZE * BATCHES_SORTED_TOGETHER
        encoded = self.tokenizer(*(texts[:count] for texts in columns), truncation=True, max_length=MAX_LENGTH)
        return [{"labels": labels[i], **{name: encoded[name][i] for name in encoded}} for i in range(count)]

    def collate(self, rows: list[Row], padding: str = "longest") -> list[Batch]:
        options = {"max_length": MAX_LENGTH} if padding == "max_length" else {}
        batches = (
            self.tokenizer.pad(rows[start : start + BATCH_SIZE], padding=padding, return_tensors="pt", **options)
            for start in range(0, len(rows), BATCH_SIZE)
        )
        return [dict(batch.to(self.device)) for batch in batches]

    def batches(self, task: str, padding: str = "longest") -> list[Batch]:
        return self.collate(self.rows(task), padding)

    def step(self, batch: Batch) -> None:
        self.model.train()
        with self.autocast():
            loss = self.model(**batch).loss
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        self.model.zero_grad()
        wait_for(self.device)

    @torch.inference_mode()
    def infer(self, batch: Batch) -> None:
        with self.autocast():
            self.model(**{name: tensor for name, tensor in batch.items() if name != "labels"})
        wait_for(self.device)


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def _arm(action: Callable[[Batch], object], batches: list[Batch]) -> Callable[[int], object]:
    """Each round takes new batches, so that new shapes cost what they do in real use."""
    return lambda number: [
        action(batches[(number * BATCHES_PER_ROUND + i) % len(batches)]) for i in range(BATCHES_PER_ROUND)
    ]


def _without_padding(batches: list[Batch]) -> list[Batch]:
    """Cut each batch to its shortest row."""
    widths = (int(batch["attention_mask"].sum(1).min()) for batch in batches)
    return [
        {name: tensor[:, :width].contiguous() if tensor.ndim == 2 else tensor for name, tensor in batch.items()}
        for batch, width in zip(batches, widths, strict=True)
    ]


def padded(args: argparse.Namespace) -> None:
    lasa, stock = Learner("LaSA", args), Learner("stock", args)
    for task in TASKS:
        arms = {
            # The slower of LaSA's inputs stands for both, though little separates them.
            "LaSA, padded to 128": _arm(lasa.step, lasa.batches(task, "max_length")),
            "stock, padded to 128": _arm(stock.step, stock.batches(task, "max_length")),
            "stock, dynamic padding": _arm(stock.step, stock.batches(task)),
        }
        report(f"Training step, {task}", interleave(arms, args.rounds), scale=1 / BATCHES_PER_ROUND)


def unpadded(args: argparse.Namespace) -> None:
    learners = {kind: Learner(kind, args) for kind in ("LaSA", "stock")}
    arms = {kind: _arm(each.step, _without_padding(each.batches("mrpc"))) for kind, each in learners.items()}
    report("Training step, mrpc cut to have no padding", interleave(arms, args.rounds), scale=1 / BATCHES_PER_ROUND)


def heads(args: argparse.Namespace) -> None:
    learners = {head: Learner("LaSA", args, head_type=head) for head in ("cnn-cnn", "cnn-aligned")}
    arms = {head: _arm(each.step, each.batches("mrpc")) for head, each in learners.items()}
    report("Training step by head, mrpc", interleave(arms, args.rounds), scale=1 / BATCHES_PER_ROUND)


def inference(args: argparse.Namespace) -> None:
    learners = {kind: Learner(kind, args) for kind in ("stock", "LaSA")}
    for learner in learners.values():
        learner.model.eval()
    for task in TASKS:
        arms = {kind: _arm(learners[kind].infer, learners[kind].batches(task)) for kind in ("LaSA", "stock")}
        figures = interleave(arms, 2 * args.rounds)
        report(f"Batched inference with dynamic padding, {task}", figures, scale=1 / BATCHES_PER_ROUND)

    (sentences,), _ = read_glue("cola")
    for dtype in (torch.float32, torch.bfloat16)[: 1 + (args.precision == "bf16")]:
        arms = {}
        for kind, learner in learners.items():
            learner.model.to(dtype)
            learner.autocast = partial(learner.autocast, enabled=False)
            inputs = [dict(learner.tokenizer(text, return_tensors="pt").to(args.device)) for text in sentences[:500]]
            arms[kind] = _arm(learner.infer, inputs)
        figures = interleave(arms, 20 * args.rounds, warm_up=20)
        report(f"One sentence, weights in {dtype}", figures, "ms", scale=1000 / BATCHES_PER_ROUND)


def _train_briefly(kind: str, task: str, args: argparse.Namespace) -> Any:
    learner = Learner(kind, args)
    for batch in learner.batches(task)[: args.rounds]:
        learner.step(batch)
    return torch.cuda.max_memory_allocated() / 1e9 if learner.device.type == "cuda" else None


def memory(args: argparse.Namespace) -> None:
    for task in TASKS:
        peaks = {kind: in_fresh_process(_train_briefly, kind, task, args) for kind in ("stock", "LaSA")}
        figures = {kind: on_device or in_process for kind, (on_device, in_process) in peaks.items()}
        report(f"Peak training memory with dynamic padding, {task}", figures, "GB")

"""Training steps against the stock model's best case, which is length-grouped batches."""

import argparse
import random
from collections.abc import Callable
from contextlib import nullcontext
from statistics import mean

import torch
from torch import nn

from lasa_hf.train.allocator import keeping_freed_memory

from .model import BATCH_SIZE, BATCHES_SORTED_TOGETHER, MAX_LENGTH, TASKS, Batch, Learner, Row, wait_for
from .timing import report, take_turns


def _matrix_products(learner: Learner, dtype: torch.dtype) -> Callable[[Batch], None]:
    """The forward and two backward products of each of the encoder's linear layers, on a batch's real tokens."""
    layers = [module for module in learner.model.base_model.modules() if isinstance(module, nn.Linear)]
    weights = [layer.weight.detach().to(dtype) for layer in layers]
    values = torch.randn(BATCH_SIZE * MAX_LENGTH * max(max(w.shape) for w in weights)).to(learner.device, dtype)

    def multiply(batch: Batch) -> None:
        tokens = int(batch["attention_mask"].sum())
        if dtype != torch.float32:
            tokens += -tokens % 32  # As LaSA rounds, or this would time the building of kernels.
        for weight in weights:
            inputs = values[: tokens * weight.shape[1]].view(tokens, -1)
            outputs = inputs @ weight.T
            torch.mm(outputs, weight)
            torch.mm(outputs.T, inputs)
        wait_for(learner.device)

    return multiply


def _spread_over_lengths(rows: list[Row], batches: int) -> list[Row]:
    """The rows of so many length-grouped batches, from the middles of equal parts of the range, the longest first."""
    rows = sorted(rows, key=lambda row: -len(row["input_ids"]))
    starts = (int((part + 0.5) * BATCHES_SORTED_TOGETHER / batches) * BATCH_SIZE for part in range(batches))
    return [row for start in starts for row in rows[start : start + BATCH_SIZE]]


def _arm(action: Callable[[Batch], None], batches: list[Batch]) -> Callable[[int], None]:
    """Round 0 warms up, on the first batch."""
    return lambda number: action(batches[max(number - 1, 0)])


def grouped(args: argparse.Namespace) -> None:
    """Both models train on the same rows, which LaSA gets shuffled. Grouped steps differ, so the figure is a mean."""
    lasa, stock = Learner("LaSA", args), Learner("stock", args)
    products = _matrix_products(lasa, torch.bfloat16 if args.precision == "bf16" else torch.float32)
    # One after the other, because the setting is the whole process's.
    for title, keeps in (("the usual allocator", False), ("keeping freed memory as `lasa train` does", True)):
        with keeping_freed_memory(lasa.device) if keeps else nullcontext():
            for task in TASKS:
                rounds = args.rounds * (2 if task == "cola" else 1)  # Its steps are short.
                ours, theirs = (_spread_over_lengths(each.rows(task), rounds) for each in (lasa, stock))
                random.Random(0).shuffle(ours)
                arms = {
                    "LaSA": _arm(lasa.step, lasa.collate(ours)),
                    "stock, length-grouped": _arm(stock.step, stock.collate(theirs)),
                }
                if keeps:
                    arms["matrix products alone"] = _arm(products, lasa.collate(ours))
                seconds = take_turns(arms, rounds, clock=args.clock)
                report(f"Training step, {task}, {title}", {name: mean(times) for name, times in seconds.items()})

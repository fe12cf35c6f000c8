"""Counting a forward pass's operations and host synchronisations, which needs no accelerator."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModel

from lasa_hf import LaSAForSequenceClassification, LaSAForTokenClassification, LaSATokenizer

from .timing import read_glue

_INDEXING = ("index", "index_put", "index_put_")


@dataclass
class Counts:
    """`operations` are those that reach torch's dispatcher; `views`, among them, start no kernel."""

    operations: int = 0
    views: int = 0
    synchronisations: Counter[str] = field(default_factory=Counter)


class _Counting(TorchDispatchMode):
    def __init__(self, counts: Counts):
        super().__init__()
        self._counts = counts

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = operator.overloadpacket.__name__
        self._counts.operations += 1
        self._counts.views += operator.is_view
        if name in _INDEXING:
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        elif name == "lift_fresh":
            waits = args[0].ndim > 0  # An upload from Python. A lone number goes along with its kernel.
        else:
            # torch tags the operators whose result, or its shape, the host has to read.
            tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
            waits = bool(tags & set(operator.tags))
        if waits:
            self._counts.synchronisations[name] += 1
        return operator(*args, **(kwargs or {}))


@contextmanager
def counting() -> Iterator[Counts]:
    """Count what runs inside, on a CPU but along the path that an accelerator takes."""
    counts = Counts()

    def reading(name: str) -> Callable[..., Any]:
        # On a CPU these never reach the dispatcher.
        method = getattr(Tensor, name)
        return lambda *args, **kwargs: counts.synchronisations.update([name]) or method(*args, **kwargs)

    with (
        mock.patch("lasa_hf.core.operations_lasa._HOST", None),
        mock.patch.multiple(Tensor, tolist=reading("tolist"), cpu=reading("cpu"), numpy=reading("numpy")),
        _Counting(counts),
    ):
        yield counts


def operations(args: argparse.Namespace) -> None:
    (sentences,), _ = read_glue("cola")
    tokenizer = LaSATokenizer.from_encoder_pretrained(args.encoder)
    batch = dict(tokenizer(sentences[:32], padding=True, return_tensors="pt"))
    plain_batch = {name: tensor for name, tensor in batch.items() if name != "span_ids"}
    arms = {
        "bare encoder": (AutoModel.from_pretrained(args.encoder), plain_batch),
        "LaSA classifier": (LaSAForSequenceClassification.from_encoder_pretrained(args.encoder), batch),
        "LaSA tagger": (LaSAForTokenClassification.from_encoder_pretrained(args.encoder), batch),
    }
    print("\nA forward pass on 32 rows of cola: operations, those that are not views, host synchronisations")
    for name, (model, inputs) in arms.items():
        with torch.no_grad(), counting() as counts:
            model(**inputs)
        kernels, waits = counts.operations - counts.views, counts.synchronisations
        print(f"  {name:<40}{counts.operations:6}{kernels:6}{waits.total():4}  {dict(waits)}")

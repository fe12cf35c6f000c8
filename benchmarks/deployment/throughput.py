"""Texts a second, from strings to labels. The stock sides get the best of several batch sizes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import pipeline

import lasa_runtime

from ..speed.timing import interleave
from ..store import Result
from .exports import BARE_INT8, STOCK, fp32_of, int8_of, texts

_TEXTS = 512
_ROUNDS = 5


def _bare_export() -> Callable[[list[str], int], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(BARE_INT8, options)
    tokenizer = Tokenizer.from_file(str(STOCK / "tokenizer.json"))
    tokenizer.no_padding()
    parts = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}

    def predict(batch: list[str], size: int) -> Any:
        rows, labels = sorted(tokenizer.encode_batch(batch), key=len), []
        for start in range(0, len(rows), size):
            members = rows[start : start + size]
            for row in members:
                row.pad(len(members[-1]))
            inputs = {name: np.array([getattr(row, part) for row in members]) for name, part in parts.items()}
            labels += session.run(None, inputs)[0].argmax(1).tolist()
        return labels

    return predict


def throughput(_: Path) -> Result:
    batch, stock, bare = texts(_TEXTS), pipeline("text-classification", str(STOCK), device="cpu"), _bare_export()
    ordered = sorted(batch, key=lambda text: len(stock.tokenizer.tokenize(text)))
    ways: dict[str, list[Callable[[], Any]]] = {
        "Stock `pipeline`, as it comes": [partial(stock, batch)],
        "With `batch_size`": [partial(stock, batch, batch_size=size) for size in (8, 32)],
        "With the texts sorted by length too": [partial(stock, ordered, batch_size=size) for size in (16, 32, 64)],
        "The stock model's int8 export, sorted": [partial(bare, batch, size) for size in (8, 16, 32)],
    }
    for name, export in {
        "`lasa_runtime`, fp32": fp32_of("banking77"),
        "`lasa_runtime`, int8": int8_of("banking77"),
        "The same with the LaSA head": int8_of("banking77-spans"),
    }.items():
        ways[name] = [partial(lasa_runtime.load(export, threads=torch.get_num_threads()).predict, batch)]
    arms = {f"{name} {at}": partial(_call, call) for name, calls in ways.items() for at, call in enumerate(calls)}
    seconds = interleave(arms, _ROUNDS)
    best = {name: min(seconds[f"{name} {at}"] for at in range(len(calls))) for name, calls in ways.items()}
    return {name: round(_TEXTS / figure) for name, figure in best.items()}


def _call(call: Callable[[], Any], _: int) -> None:
    call()

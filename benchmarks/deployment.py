"""Latency and SST-2 validation accuracy of a model in torch, as ONNX, and as ONNX in int8.

python -m benchmarks.deployment MODEL EXPORT INT8_EXPORT --measure latency
python -m benchmarks.deployment MODEL EXPORT INT8_EXPORT --measure accuracy
"""

import argparse
from functools import partial

import torch
from torch import nn
from transformers import BatchEncoding

from lasa_hf.inference.models import load_trained
from lasa_hf.workflows import evaluate

from .speed.timing import interleave, report
from .sst2 import sentences, split_file

# A turn has many calls, because one runtime's idle threads spin for a while and slow the next runtime's first calls.
_ROWS_IN_A_TURN = {1: 100, 32: 192}
_ROUNDS = 7


@torch.inference_mode()
def _run(model: nn.Module, batches: list[BatchEncoding], _: int) -> None:
    for batch in batches:
        model(**batch)


def latency(folders: dict[str, str]) -> None:
    loaded = {name: load_trained(folder) for name, folder in folders.items()}
    tokenizer, texts = loaded["torch fp32"][1], sentences("validation")
    for size, rows in _ROWS_IN_A_TURN.items():
        ordered = sorted(texts[:rows], key=lambda text: len(tokenizer.tokenize(text)))  # As `lasa predict` batches.
        batches = [tokenizer(ordered[i : i + size], padding=True, return_tensors="pt") for i in range(0, rows, size)]
        seconds = interleave({name: partial(_run, model, batches) for name, (model, *_) in loaded.items()}, _ROUNDS)
        pieces = sum(int(batch["attention_mask"].sum()) for batch in batches) / rows
        title = f"Batch of {size}, {pieces:.0f} pieces a row, {torch.get_num_threads()} threads"
        report(title, seconds, "ms", 1000 / len(batches))


def accuracy(folders: dict[str, str]) -> None:
    # int8 scales its activations by batch, so its answers depend on the batch.
    for size in (1, 32):
        for name, folder in folders.items():
            scores = evaluate(folder, split_file("validation"), batch_size=size)
            print(f"{name:<12}batch of {size:<4}{scores['metrics']['accuracy']:.2%} of {scores['rows']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs=3, metavar="FOLDER", help="a model trained on SST-2, and its two exports")
    parser.add_argument("--measure", choices=("latency", "accuracy"), required=True)
    args = parser.parse_args()
    folders = dict(zip(("torch fp32", "ONNX fp32", "ONNX int8"), args.folders, strict=True))
    (latency if args.measure == "latency" else accuracy)(folders)


if __name__ == "__main__":
    main()

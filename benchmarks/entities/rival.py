"""SpanMarker beside the span head, on the same rows. `SPAN_MARKER_PYTHON` names the Python that has it."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from seqeval.metrics.sequence_labeling import get_entities

from lasa_hf.workflows import evaluate, predict

from ..store import Result
from . import STORE
from .accuracy import ENCODER, SEEDS, scores
from .corpora import CORPORA, Row, with_offsets

PYTHON = "SPAN_MARKER_PYTHON"
RATE = 3e-4
MODEL = f"span-marker.rate-{RATE:g}"

_CORPUS = CORPORA["conll-200"]
_VALIDATION_ROWS, _TEST_ROWS = 300, 1000
# The span head gets 200, but SpanMarker spreads a sentence over several samples.
_STEPS = {"max_steps": 300, "per_device_train_batch_size": 8}


def trained(folder: Path) -> Result:
    rows = _CORPUS.training(SEEDS[0])
    labels = sorted({tag[2:] for row in rows for tag in row["tags"]} - {""})
    job = {"train": rows, "labels": labels, "encoder": ENCODER, "seed": SEEDS[0]}
    held_out = _CORPUS.held_out("validation", _VALIDATION_ROWS)
    return _span_marker(folder, held_out, folder, **job, arguments=_STEPS | {"learning_rate": RATE})


def side_by_side(span_head: Path, folder: Path) -> Result:
    """Prediction is timed with the model loaded and warm, tokenizing and decoding included."""
    rows = _CORPUS.held_out("test", _TEST_ROWS)
    theirs = _span_marker(STORE.runs / MODEL, rows, folder)
    ours = scores(evaluate(span_head, with_offsets(rows), device="cpu")["metrics"])
    results = predict(span_head, [" ".join(row["tokens"]) for row in rows], device="cpu")
    began = time.process_time()
    speed = round(len(list(results)) / (time.process_time() - began), 1)
    return {"span_marker": theirs | {"rate": RATE}, "span_head": ours | {"sentences_a_second": speed}}


def _span_marker(model: Path, held_out: list[Row], folder: Path, **job: Any) -> Result:
    output = folder / "found.json"
    job |= {"folder": str(model), "sentences": [row["tokens"] for row in held_out], "result": str(output)}
    # Isolated, so that it sees neither this project nor the modules beside it.
    command = [os.environ[PYTHON], "-I", str(Path(__file__).with_name("span_marker_alone.py"))]
    subprocess.run(command, input=json.dumps(job), text=True, check=True)
    result = json.loads(output.read_bytes())
    wanted = {(number, *entity) for number, row in enumerate(held_out) for entity in get_entities(row["tags"])}
    found = {(number, *entity) for number, row in enumerate(result["entities"]) for entity in row}
    return {
        "f1": round(2 * len(wanted & found) / (len(wanted) + len(found)), 4),
        "sentences_a_second": round(len(held_out) / result["cpu_seconds"], 1),
    }

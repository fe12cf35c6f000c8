"""SetFit on the same rows and encoder. `SETFIT_PYTHON` names the Python that has it."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from .corpora import Corpus
from .scoring import figures

PYTHON = "SETFIT_PYTHON"


def setfit(corpus: Corpus, encoder: str, seed: int, folder: Path) -> dict[str, Any]:
    rows, output = corpus.scored(), folder / "scores.json"
    job = {"train": corpus.training(seed), "texts": [row["text"] for row in rows], "encoder": encoder, "seed": seed}
    job |= {"folder": str(folder), "result": str(output)}
    # Isolated, so that it sees neither this project nor the modules beside it.
    command = [os.environ[PYTHON], "-I", str(Path(__file__).with_name("setfit_alone.py"))]
    subprocess.run(command, input=json.dumps(job), text=True, check=True, cwd=folder)
    result = json.loads(output.read_bytes())
    facts = {"cpu_seconds": round(result["cpu_seconds"], 1), "version": result["version"]}
    return figures(rows, result["labels"], result["scores"]) | facts

"""Training with the defaults, and scoring. Times include loading the encoder, and exclude scoring."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from transformers import AutoModel, AutoTokenizer, Trainer  # noqa: F401 (so that no run is charged for the import)

from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.tasks.labelling import LabellingTask
from lasa_hf.workflows import train

from ..entities.corpora import Row, read
from ..store import Result
from .corpora import Corpus
from .scoring import figures

FP32_CPU: dict[str, Any] = {"bf16": False, "device": "cpu"}


def predicted(model: Path, rows: list[Row]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The labels, and each row's probabilities and logits."""
    predictor = TorchBackend.load(model, device="cpu")
    task = predictor.task
    assert isinstance(task, LabellingTask)
    logits = np.stack(task.logits(predictor, [[row["text"] for row in rows]]))
    return task.labels, task.probabilities(logits), logits


def trained(corpus: Corpus, encoder: str, seed: int, folder: Path, **options: Any) -> Result:
    training, rows = corpus.training(seed), corpus.scored()
    began = time.process_time()
    report = train(training, encoder, folder, seed=seed, **FP32_CPU, **options)
    result: Result = {"cpu_seconds": round(time.process_time() - began, 1)}
    assert report is not None
    labels, scores, logits = predicted(folder, rows)
    result |= figures(rows, labels, scores) | {"recipe": report["settings"].get("recipe", "standard")}
    if estimate := report.get("estimate"):
        found = [report["metrics"][estimate["metric"]], *estimate["interval"]]
        result["estimate"] = [round(value, 4) for value in found]
    if corpus.out_of_scope:
        _, *others = predicted(folder, read(*corpus.out_of_scope))
        for key, inside, outside in zip(("auroc", "logit_auroc"), (scores, logits), others, strict=True):
            in_scope = [True] * len(inside) + [False] * len(outside)
            result[key] = round(float(roc_auc_score(in_scope, np.concatenate([inside, outside]).max(1))), 4)
    return result


def from_names(corpus: Corpus, encoder: str, seed: int, folder: Path) -> Result:
    """With no rows: each label is described by its own name."""
    names = sorted({row["label"] for row in corpus.training(seed)})
    train(None, encoder, folder, descriptions={name: name.replace("_", " ") for name in names}, **FP32_CPU)
    rows = corpus.scored()
    return figures(rows, *predicted(folder, rows)[:2])


def frozen_logistic(corpus: Corpus, encoder: str, seed: int, folder: Path) -> Result:
    """Balanced logistic regression for each label, at each of several strengths: the table takes its best."""
    training, rows = corpus.training(seed), corpus.scored()
    binarizer = MultiLabelBinarizer()
    targets = binarizer.fit_transform([row["labels"] for row in training])
    known, unknown = _embedded(encoder, training), _embedded(encoder, rows)
    result = {}
    for strength in (0.1, 1, 10, 100):
        model = OneVsRestClassifier(LogisticRegression(C=strength, class_weight="balanced", max_iter=1000))
        scores = model.fit(known, targets).predict_proba(unknown)
        result[f"C={strength}"] = figures(rows, binarizer.classes_, scores)
    return result


@torch.inference_mode()
def _embedded(encoder: str, rows: list[Row]) -> np.ndarray:
    model, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    order = np.argsort([len(row["text"]) for row in rows])
    sums = []
    for members in np.array_split(order, len(rows) // 32 + 1):
        batch = tokenizer([rows[row]["text"] for row in members], padding=True, truncation=True, return_tensors="pt")
        sums.append((model(**batch).last_hidden_state * batch["attention_mask"].unsqueeze(2)).sum(1))
    return torch.nn.functional.normalize(torch.cat(sums), dim=1).numpy()[order.argsort()]

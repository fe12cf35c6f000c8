"""Training with the defaults, and scoring. Times include loading the encoder, and exclude scoring."""

import time
from collections.abc import Callable, Sequence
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

from ..entities.corpora import Row
from ..store import Result
from .corpora import Corpus
from .scoring import figures

FP32_CPU: dict[str, Any] = {"bf16": False, "device": "cpu"}
LEAST = 0.8


def predicted(model: Path, rows: list[Row]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The labels, and each row's probabilities, and the confidence that abstaining goes by."""
    predictor = TorchBackend.load(model, device="cpu")
    task = predictor.task
    assert isinstance(task, LabellingTask)
    logits = np.stack(task.logits(predictor, [[row["text"] for row in rows]]))
    scores, familiar = task.probabilities(logits), [task.familiarity(row) for row in logits]
    return task.labels, scores, scores.max(1) * [1 if each is None else each for each in familiar]


def abstaining(inside: Sequence[np.ndarray], outside: Sequence[np.ndarray]) -> Result:
    """By the score and by the confidence: the AUROC, and the shares of both kinds of text that get an answer."""
    result = {}
    for key, own, other in zip(("score", "confidence"), inside, outside, strict=True):
        area = roc_auc_score([True] * len(own) + [False] * len(other), np.concatenate([own, other]))
        result[key] = [round(float(x), 4) for x in (area, (own >= LEAST).mean(), (other >= LEAST).mean())]
    return result


def trained(corpus: Corpus, encoder: str, seed: int, folder: Path, **options: Any) -> Result:
    training, rows = corpus.training(seed), corpus.scored()
    began = time.process_time()
    report = train(training, encoder, folder, seed=seed, **FP32_CPU, **options)
    result: Result = {"cpu_seconds": round(time.process_time() - began, 1)}
    assert report is not None
    labels, scores, confidences = predicted(folder, rows)
    result |= figures(rows, labels, scores) | {"recipe": report["settings"].get("recipe", "standard")}
    if "unlabelled" in options:
        result |= {"taught": report["training"].get("guessed_rows", 0), "printed": _printed(report)}
    if corpus.out_of_scope:
        _, *others = predicted(folder, corpus.out_of_scope())
        result["unrelated"] = abstaining((scores.max(1), confidences), (others[0].max(1), others[1]))
    return result


def _printed(report: dict[str, Any]) -> list[float]:
    return (
        [round(value, 4) for value in (next(iter(report["metrics"].values())), *report["interval"])]
        if report["rows"]
        else []
    )


def with_pool(
    corpus: Corpus,
    encoder: str,
    seed: int,
    folder: Path,
    run: Callable[..., Result] = trained,
    change: Callable[[list[Row]], list[Row]] = list,
) -> Result:
    assert corpus.pool is not None
    return run(corpus, encoder, seed, folder, unlabelled=[row["text"] for row in change(corpus.pool())])


def from_names(corpus: Corpus, encoder: str, seed: int, folder: Path, **options: Any) -> Result:
    """With no rows: each label is described by its own name."""
    names = sorted({row["label"] for row in corpus.training(seed)})
    train(None, encoder, folder, descriptions={name: name.replace("_", " ") for name in names}, **FP32_CPU, **options)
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

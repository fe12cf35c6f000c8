"""Other fast classifiers, on the same texts with the teacher's labels. Each gives a function from texts to labels.

They take no soft labels. fastText and TF-IDF get the best of a few settings, by a tenth of those texts.
"""

import pickle
from collections.abc import Callable, Sequence
from functools import cache
from operator import eq
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ..entities.corpora import Row
from ..few_labels.jobs import ENCODER
from ..store import Result
from .teachers import CORPORA, accuracy, taught

Labeller = Callable[[list[str]], Sequence[Any]]
_FOR_FASTTEXT = str.maketrans({mark: f" {mark} " for mark in ".,!?'\"()/"} | {"\n": " "})


def _columns(rows: list[Row]) -> tuple[list[str], list[str]]:
    return [row["text"] for row in rows], [row["label"] for row in rows]


def _tuned(train: Callable[[Any, list[Row]], Labeller], settings: Sequence[Any], rows: list[Row]) -> Labeller:
    texts, labels = _columns(rows[: len(rows) // 10])
    best = max(settings, key=lambda setting: sum(map(eq, train(setting, rows[len(texts) :])(texts), labels)))
    return train(best, rows)


@cache
def _static_model() -> Any:
    from model2vec.distill import distill

    return distill(ENCODER, device="cpu")


def model2vec(rows: list[Row], folder: Path) -> Labeller:
    """With its defaults: 256 dimensions, a hidden layer, and early stopping."""
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_static_model(model=_static_model()).fit(*_columns(rows), device="cpu")
    model.to_pipeline().save_pretrained(str(folder / "model"))
    return load_model2vec(folder)


def load_model2vec(folder: Path) -> Labeller:
    from model2vec.inference import StaticModelPipeline

    return StaticModelPipeline.from_pretrained(folder / "model").predict


def _words(text: str) -> str:
    return text.lower().translate(_FOR_FASTTEXT)


def fasttext(rows: list[Row], folder: Path) -> Labeller:
    """With bigrams, in a tenth of its usual buckets."""
    import fasttext

    def train(rate: float, rows: list[Row]) -> Labeller:
        (file := folder / "rows.txt").write_text("".join(f"__label__{r['label']} {_words(r['text'])}\n" for r in rows))
        model = fasttext.train_supervised(
            str(file), lr=rate, epoch=25, wordNgrams=2, bucket=200_000, thread=1, verbose=0
        )
        model.save_model(str(folder / "model"))
        file.unlink()
        return load_fasttext(folder)

    return _tuned(train, (0.1, 0.5, 1.0), rows)


def load_fasttext(folder: Path) -> Labeller:
    import fasttext

    model = fasttext.load_model(str(folder / "model"))
    return lambda texts: [label.removeprefix("__label__") for (label,) in model.predict(list(map(_words, texts)))[0]]


def tf_idf(rows: list[Row], folder: Path) -> Labeller:
    """Of words and bigrams."""

    def train(strength: float, rows: list[Row]) -> Labeller:
        features = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+")
        model = make_pipeline(features, LogisticRegression(C=strength, max_iter=300)).fit(*_columns(rows))
        (folder / "model").write_bytes(pickle.dumps(model))
        return model.predict

    return _tuned(train, (10, 100), rows)


def load_tf_idf(folder: Path) -> Labeller:
    return pickle.loads((folder / "model").read_bytes()).predict


RIVALS = {
    "model2vec": ("model2vec", model2vec, load_model2vec),
    "fasttext": ("fastText", fasttext, load_fasttext),
    "tf-idf": ("TF-IDF and logistic regression", tf_idf, load_tf_idf),
}


def rival(name: str, kind: str, folder: Path) -> Result:
    scored = CORPORA[name].scored()
    labels = RIVALS[kind][1](taught(name), folder)([row["text"] for row in scored])
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return {"accuracy": accuracy(labels, scored), "bytes": size}

"""Loading an export, and predicting with it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ..core.decoding_lasa import Choice
from ..core.files_lasa import StrPath
from ..core.term_list_lasa import TermList
from ..terms.loading import Terms, to_term_list
from .backends.base import DEFAULT_BATCH_SIZE, Backend, chunks
from .backends.onnx import OnnxBackend
from .inputs import Input, read_inputs
from .listed import with_terms
from .loaded import Loaded
from .rows import check_has_spans, results_of

Rows = list[dict[str, Any]]


class Model(Loaded):
    """What `load` returns. Threads can share it. It pickles as its path, and loads once in each other process."""

    @property
    def task(self) -> str:
        """One of "classes", "multi-label", "regression", "tagging" and "entities"."""
        return self._reader.task.name

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the model's outputs, in order."""
        return self._reader.task.labels

    def predict(
        self,
        inputs: Iterable[Any],
        *,
        top_k: int | None = None,
        abstain_below: float | None = None,
        terms: Terms | None = None,
        spans: bool = False,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[dict[str, Any]]:
        """The rows that `lasa predict` writes: each input with its `label` and `score`, or its `entities`.

        Args:
            inputs: Texts, pairs of texts, a tagger's lists of words, or dicts. A dict has `text` and for a pair
                `text_pair`, or the training data's columns, and its other fields are kept.
            top_k: How many of the likeliest labels to add as `top_k`, each with its `label` and `score`.
            abstain_below: The confidence that an answer needs. Each row gets `abstained`, and if so no `label`.
            terms: Terms to add to the model's list for this call. For many calls, pass them to `load`.
            spans: Whether to add the text's `spans`, and `pair_spans` for a second text.
            batch_size: The most rows to run at a time.
        """
        reader = with_terms(self._reader.for_call(batch_size), terms)
        reader.task = reader.task.choosing(Choice(top_k, abstain_below))
        if spans:
            check_has_spans(reader, self)
        rows = list(answer(reader, read_inputs(reader.task, inputs), spans))
        reader.warn_of_truncation()
        return rows

    def __repr__(self) -> str:
        return f"Model({str(self)!r}, task={self.task!r})"


def answer(reader: Backend, inputs: Iterable[Input], spans: bool) -> Iterator[dict[str, Any]]:
    for _, alike in groupby(inputs, lambda item: len(item.texts)):
        for items in chunks(alike, lambda item: item.characters):
            columns = list(map(list, zip(*(item.texts for item in items), strict=True)))
            yield from map(Input.answered, items, results_of(reader, columns, spans))


def load(
    export: StrPath, *, terms: Terms | None = None, threads: int | None = None, revision: str | None = None
) -> Model:
    """Load what `lasa export` saved. No code in its folder is run.

    Args:
        export: Its folder or Hub name.
        terms: Terms to add to the model's own list: a `TermList`, a mapping from terms to types, or a path.
        threads: For onnxruntime. By default `OMP_NUM_THREADS`, or else the cores that this process may use.
        revision: The branch, tag or commit of an export on the Hub.

    Example:
        >>> load("out-onnx").predict(["My card has not arrived."])
    """
    added = None if terms is None else to_term_list(terms)
    return Model(_load_reader, export, terms=added, threads=threads, revision=revision)


def _load_reader(name: StrPath, terms: TermList | None, **settings: Any) -> Backend:
    return with_terms(OnnxBackend.load(name, **settings), terms)

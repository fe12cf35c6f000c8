"""The one class that users load a model into. It imports torch only for a model or a method that needs it."""

from typing import TYPE_CHECKING, Any

from .core.errors_lasa import ArgumentTypeError
from .core.files_lasa import StrPath
from .data.frames import is_missing
from .predict.loaded import Loaded, load_backend
from .predict.prediction import predict
from .terms.loading import Terms, to_term_list

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

    from .core.term_list_lasa import TermList
    from .predict.devices import Device
    from .quality.explaining.results import Explanation


class Model(Loaded):
    """What `load` returns. Threads can share it. It pickles as its path, and loads once in each other process.

    `predict`, `evaluate`, `review` and `rank_phrases` take it in place of a model's name.
    """

    @property
    def task(self) -> str:
        """One of "classes", "multi-label", "regression", "tagging" and "entities"."""
        return self._backend.task.name

    @property
    def labels(self) -> tuple[Any, ...]:
        """The model's labels in the order of its outputs, as `predict` gives them."""
        return tuple(map(self._backend.task.as_given, self._backend.task.labels))

    @property
    def terms(self) -> "TermList | None":
        """The model's term list, with any terms that `load` added."""
        return self._backend.terms

    @property
    def model(self) -> Any:
        """The Transformers model, or an export's graph."""
        return self._backend.model

    @property
    def tokenizer(self) -> "PreTrainedTokenizerFast":
        """The Transformers tokenizer. An export predicts without it, and loads it only when asked."""
        return self._backend.full_tokenizer

    def __call__(self, texts: Any, text_pair: str | None = None, **arguments: Any) -> Any:
        """For one text or pair its row, and for anything else the list of rows. A `str` is never a file's name."""
        if not (isinstance(texts, str) or is_missing(texts)):
            if text_pair is not None:
                raise ArgumentTypeError("`text_pair` goes with one text. For many pairs, pass a list of them.")
            return self.predict(texts, **arguments)
        row = {"text": texts} if text_pair is None else {"text": texts, "text_pair": text_pair}
        rows = self.predict([row], **arguments)
        return rows if arguments.get("per_entity") else rows[0]

    def predict(self, data: Any, **arguments: Any) -> list[dict[str, Any]]:
        """The rows that `lasa predict` writes: each input with its `label` and `score`, or its `entities`.

        Args:
            data: A list of texts, of pairs, of a tagger's word lists, or of dicts, whose other fields are kept. Or a
                DataFrame, a `Dataset`, or the name of a file.
            **arguments: Those of `lasa_hf.workflows.predict`, such as `top_k`, `threshold`, `spans` and `terms`.
        """
        return list(predict(self, data, **arguments))

    def evaluate(self, data: Any, **arguments: Any) -> dict[str, Any]:
        """As `lasa_hf.workflows.evaluate`."""
        from .quality.evaluation import evaluate

        return evaluate(self, data, **arguments)

    def review(self, data: Any, output: StrPath | None = None, **arguments: Any) -> list[dict[str, Any]]:
        """As `lasa_hf.workflows.review`."""
        from .quality.reviewing import review

        return review(self, data, output, **arguments)

    def explain(self, text: str, text_pair: str | None = None, *, label: str | int | None = None) -> "Explanation":
        """As `lasa_hf.explain`."""
        from .quality.explaining.texts import explain_with

        return explain_with(load_backend(self), text, text_pair, label)

    def __repr__(self) -> str:
        return f"Model({str(self)!r}, task={self.task!r})"


def load(
    model: StrPath,
    *,
    fallback: StrPath | None = None,
    terms: Terms | None = None,
    threshold: float | None = None,
    threads: int | None = None,
    device: "Device" = None,
    revision: str | None = None,
) -> Model:
    """Load a model, to call it many times. No code in its folder is run, and an export needs no torch.

    Args:
        model: The folder or Hub name of a trained model, an adapter or an export.
        fallback: For a distilled `model`, the folder or Hub name of its teacher, which answers where that is unsure.
        terms: Terms to add to the model's own list: a `TermList`, a mapping from terms to types, or a path.
        threshold: The score above which an entity is given, in place of the model's own.
        threads: For an export. By default `OMP_NUM_THREADS`, or else the cores that this process may use.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one. An export runs on the CPU.
        revision: The branch, tag or commit of a model on the Hub.

    Example:
        >>> load("out")("My card has not arrived.")["label"]
    """
    added = None if terms is None else to_term_list(terms)
    return Model(
        model, fallback=fallback, terms=added, threshold=threshold, threads=threads, device=device, revision=revision
    )

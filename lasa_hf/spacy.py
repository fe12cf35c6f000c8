"""A model or an export as a component of a spaCy pipeline. An entry point registers the factory `lasa`."""

import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import filter_spans, minibatch

if TYPE_CHECKING:
    from .model import Model


class LaSAComponent:
    """Sets `doc.cats` from a model of whole texts, and `doc.ents` and `doc.spans[spans_key]` from one of entities."""

    def __init__(self, model: str, spans_key: str, settings: dict[str, Any]):
        self._name, self._spans_key, self._settings = model, spans_key, settings

    @cached_property
    def loaded(self) -> "Model":
        """Loaded at its first use, because `spacy.load` names the saved copy only after it has made the component."""
        from .model import load  # spaCy imports this module for every pipeline, with or without the component.

        return load(self._name, **self._settings)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        model = self.loaded
        every_label = {"top_k": len(model.labels)} if model.task in ("classes", "multi-label") else {}
        blank: dict[str, Any] = {"entities" if model.task in ("tagging", "entities") else "top_k": []}
        for batch in minibatch(docs, batch_size):
            rows = iter(model.predict([doc.text for doc in batch if doc.text.strip()], **every_label))
            for doc in batch:
                row = next(rows) if doc.text.strip() else blank
                if row.get("error"):
                    raise ValueError(f"{model} cannot read a document, at {row['error']}")
                if "entities" in row:
                    self._set_entities(doc, row["entities"])
                else:
                    doc.cats |= {str(each["label"]): each["score"] for each in row.get("top_k", [row])}
            yield from batch

    def _set_entities(self, doc: Doc, entities: list[dict[str, Any]]) -> None:
        """Spans grow to whole tokens. `doc.ents` takes no overlap, so it keeps what it has, and then the longest."""
        spans, scores = [], []
        for each in entities:
            ends, kb_id = (each["start"], each["end"]), each.get("id") or ""
            if span := doc.char_span(*ends, each["label"], kb_id, alignment_mode="expand"):
                spans.append(span)
                scores.append(each["score"])
        doc.spans[self._spans_key] = SpanGroup(doc, name=self._spans_key, attrs={"scores": scores}, spans=spans)
        free = (span for span in spans if not any(token.ent_type for token in span))
        doc.ents = [*doc.ents, *filter_spans(free)]

    def to_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> None:
        """Copy the model, so that the saved pipeline needs neither its folder nor the Hub."""
        from .common.new_folder import LAST_FILE, check_new_folder
        from .predict.loaded import folder_of

        if (folder := folder_of(self.loaded)).resolve() != path.resolve():
            if not (path / LAST_FILE).exists():  # Only an earlier model's files are replaced.
                check_new_folder(path)
            path.mkdir(parents=True, exist_ok=True)
            for file in filter(Path.is_file, path.iterdir()):
                file.unlink()
            for file in filter(Path.is_file, folder.iterdir()):
                shutil.copyfile(file, path / file.name)

    def from_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> Self:
        self._name, self._settings = str(path), self._settings | {"revision": None}
        vars(self).pop("loaded", None)
        return self


@Language.factory(
    "lasa",
    default_config={"spans_key": "lasa", "revision": None, "device": None, "threads": None},
    assigns=["doc.cats", "doc.ents", "doc.spans"],
)
def make_component(
    nlp: Language, name: str, model: str, spans_key: str, revision: str | None, device: str | None, threads: int | None
) -> LaSAComponent:
    """`model`, `revision`, `device` and `threads` are those of `load`."""
    return LaSAComponent(model, spans_key, {"revision": revision, "device": device, "threads": threads})

"""A project's texts with their vectors, which are computed in the background and kept in the project."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from threading import Event, Lock

import numpy as np

from ...core.errors_lasa import UnavailableError
from ...data.project import Project
from ...predict.backends.torch import TorchBackend, mean_vectors
from ...predict.devices import Device, choose_device
from ...predict.loading import limit_length, load_config, load_own_tokenizer, load_whole
from ...quality.reviewing.selection import centred
from ...tasks import Classes
from ...tasks.encoding import encode_texts

_CHUNK_TEXTS = 256
_MOST_TOKENS, _MOST_CHARACTERS = 128, 2000
# A fifth of the checksums come before this one.
_AUDIT_KEYS = "t3333"


class Pile:
    """`texts` and `vectors` are by a text's id. They are replaced and never changed, so that threads can read them.

    `audit` has the texts that are set aside to measure on, in the order of asking. Their checksums decide, so they
    stay a random sample however the others are picked, and whichever texts are added.
    """

    def __init__(self, project: Project, device: Device = None):
        self._project, self._lock, self.stopped = project, Lock(), Event()
        self.texts: dict[int, str] = {}
        self.audit: dict[int, None] = {}
        name = project.settings["encoder"]
        model = load_whole(name, None).to(choose_device(device))
        tokenizer = load_own_tokenizer(name, load_config(name))
        limit_length(tokenizer, model)
        tokenizer.model_max_length = min(tokenizer.model_max_length, _MOST_TOKENS)
        self._encoder = TorchBackend(model, tokenizer, Classes()).for_call(32)
        self.vector_of = cache(lambda text: centred(self._embed([text]), self._centre)[0])
        self._order: list[int] = []
        self.refresh()
        # A first chunk in the order of the checksums, and so at random, shows what all the texts have in common.
        kept = project.read("SELECT text, vector FROM vectors")
        raw = {text: np.frombuffer(vector, "<f2") for text, vector in kept}
        raw |= self._computed([text for text in self._order[:_CHUNK_TEXTS] if text not in raw])
        self._centre: np.ndarray = np.array([raw[text] for text in self._order[:_CHUNK_TEXTS]], np.float32).mean(0)
        self.vectors = {text: centred(vector[None], self._centre)[0] for text, vector in raw.items()}

    def refresh(self) -> None:
        """Another `lasa label` may have added texts."""
        with self._lock:
            if self._project.read("SELECT max(id) FROM texts")[0][0] != len(self.texts):
                rows = self._project.read("SELECT id, key, text FROM texts ORDER BY +key")
                self.texts = {number: text for number, _, text in rows}
                self.audit = dict.fromkeys(number for number, key, _ in rows if key < _AUDIT_KEYS)
                self._order = [number for number, _, _ in reversed(rows)]

    def matrix(self, texts: Iterable[int]) -> np.ndarray:
        vectors = self.vectors
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, len(self._centre))

    def embedded(self, texts: Sequence[int], most: int = 16) -> list[int]:
        """Those of the texts that have a vector, once the `most` last that lacked one have it."""
        if missing := list({*islice((text for text in reversed(texts) if text not in self.vectors), most)}):
            raw = self._computed(missing)
            found = dict(zip(raw, centred(np.stack(list(raw.values())), self._centre), strict=True))
            with self._lock:
                self.vectors = self.vectors | found
        vectors = self.vectors
        return [text for text in texts if text in vectors]

    def embed_all(self) -> None:
        """Until `stopped`, and the answered texts first."""
        while not self.stopped.wait(0 if len(self.vectors) < len(self.texts) else 1):
            try:
                if len(self.vectors) < len(self.texts):
                    answered = self.texts.keys() & self._project.work().answers
                    self.embedded([*reversed(self._order), *answered], _CHUNK_TEXTS)
            except UnavailableError:
                self.stopped.wait(1)

    def _embed(self, texts: list[str]) -> np.ndarray:
        rows = encode_texts(self._encoder.tokenizer, [[text[:_MOST_CHARACTERS] for text in texts]])[0]
        return mean_vectors(self._encoder, rows)

    def _computed(self, texts: list[int]) -> dict[int, np.ndarray]:
        if not texts:
            return {}
        found = dict(zip(texts, self._embed([self.texts[text] for text in texts]).astype("<f2"), strict=True))
        with suppress(UnavailableError):  # They can be computed again.
            self._project.write(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?)", [(t, v.tobytes()) for t, v in found.items()]
            )
        return found

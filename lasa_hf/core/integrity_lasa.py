"""Whether a saved tokenizer's files are whole, and belong with each other and with the model beside them."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from .dictionary_lasa import PhraseDictionary, has_header, parse, read_text
from .errors_lasa import LaSAError
from .files_lasa import StrPath
from .term_list_lasa import TermList, is_saved_list

# The newest that is read. Only a tokenizer with a term list is saved as 2.
TOKENIZER_VERSION = 2
DICTIONARY_FILE = "dictionary.lasa.gz"
# Where tokenizer_config.json holds the record. Transformers drops this key when it saves, so a lasa_hf that keeps no
# record leaves no outdated one behind.
RECORD = "files_loaded"

# Embeddings are often rounded up to a multiple of this, or of less.
_SPARE_ROWS = 128
_RESTORE = "Copy or download the checkpoint again."
_ON_PURPOSE = f'If you changed it on purpose, delete "{RECORD}" from tokenizer_config.json.'


def make_record(tokenizer_file: StrPath, dictionary: PhraseDictionary) -> dict[str, Any]:
    return {
        "dictionary_sha256": dictionary.checksum,
        "tokenizer_sha256": _text_checksum(tokenizer_file),
        "model_vocab_size": _embedding_rows(tokenizer_file),
    }


def read_dictionary(
    path: StrPath, record: dict[str, Any], kind: type[PhraseDictionary] = PhraseDictionary
) -> PhraseDictionary:
    """A checkpoint's own dictionary. That is never a plain list, for which any text would pass."""
    advice = f"{_RESTORE} To use other phrases, pass `dictionary=`."
    if not has_header(text := read_text(path)):
        raise LaSAError(f"{path} is not a saved dictionary: it begins with {text[:40]!r}. {advice}")
    dictionary = kind._from_contents(parse(text, path))
    if "dictionary_sha256" in record and record["dictionary_sha256"] != dictionary.checksum:
        raise LaSAError(f"{path} is not the dictionary that this tokenizer was saved with. {advice} {_ON_PURPOSE}")
    return dictionary


def read_terms(path: StrPath, kind: type[TermList] = TermList) -> TermList:
    """A checkpoint's own list. It is meant to be replaced, so its checksum is in the file and not in the record."""
    if not is_saved_list(path):
        raise LaSAError(f"{path} is not a saved term list. {_RESTORE} To use other terms, run `lasa terms set`.")
    return kind.load(path)


def check_tokenizer_file(path: StrPath | None, record: dict[str, Any], source: StrPath) -> StrPath:
    if path is None:
        raise LaSAError(f"{source} has no tokenizer.json. {_RESTORE}")
    if "tokenizer_sha256" in record and record["tokenizer_sha256"] != _text_checksum(path):
        read_backend(path)
        raise LaSAError(f"{path} is not the file that this tokenizer was saved with. {_RESTORE} {_ON_PURPOSE}")
    return path


def read_backend(tokenizer_file: StrPath) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(tokenizer_file))
    except Exception as error:  # The backend raises no narrower kind.
        raise LaSAError(f"{tokenizer_file} is cut off or damaged: {error}. {_RESTORE}") from error


def check_fits_model(tokenizer_file: StrPath, record: dict[str, Any], pieces: int, added: int) -> None:
    """Refuse a vocabulary of another size than that of the model in the same folder."""
    rows, recorded = _embedding_rows(tokenizer_file), record.get("model_vocab_size")
    # `rows & -rows` is the largest power of two that they can have been rounded up to a multiple of.
    if rows is None or rows == recorded or 0 <= rows - pieces < max(_SPARE_ROWS, rows & -rows):
        return
    # With no record, only too many pieces are surely wrong: some encoders have thousands of unused rows.
    if recorded is not None or pieces - added > rows + _SPARE_ROWS:
        raise LaSAError(
            f"The tokenizer in {Path(tokenizer_file).parent} has {pieces:,} pieces and the model there has {rows:,}, "
            "so they do not belong together. Put back the tokenizer that the model was trained with."
            + (f" {_ON_PURPOSE}" if recorded is not None else "")
        )


def _text_checksum(path: StrPath) -> str:
    # Git on Windows rewrites line ends, and editors add a last one.
    return hashlib.sha256(Path(path).read_bytes().replace(b"\r\n", b"\n").rstrip()).hexdigest()


def _embedding_rows(tokenizer_file: StrPath) -> int | None:
    try:
        return json.loads(Path(tokenizer_file).with_name("config.json").read_bytes())["text_config"]["vocab_size"]
    except (OSError, ValueError, KeyError, TypeError):
        return None  # A tokenizer may stand alone, and a damaged config is reported when the model loads.

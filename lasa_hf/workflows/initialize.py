"""Making a LaSA base checkpoint from a plain encoder."""

import shutil
from pathlib import Path

from ..core.dictionary_lasa import PhraseDictionary
from ..core.files_lasa import StrPath, temporary_sibling
from ..core.modeling_lasa import LaSAModel
from ..core.tokenization_lasa import LaSATokenizer


def init_checkpoint(encoder: StrPath, output: StrPath, dictionary: PhraseDictionary | StrPath | None = None) -> None:
    """Save an encoder, its tokenizer and a dictionary as a checkpoint that the Auto classes load for any task.

    Args:
        encoder: A Hub name or a folder.
        output: A new or empty folder. It appears whole or not at all.
        dictionary: A `PhraseDictionary` or a path. The bundled English dictionary if left out.
    """
    folder = Path(output).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{output} exists already. Name a new or empty folder.")
    model = LaSAModel.from_encoder_pretrained(encoder)
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder, dictionary)

    staging = temporary_sibling(folder)
    try:
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)

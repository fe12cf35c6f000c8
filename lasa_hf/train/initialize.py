"""Making a LaSA base checkpoint from a plain encoder."""

from collections.abc import Mapping
from typing import Any

from ..common.new_folder import check_new_folder, new_folder
from ..core.dictionary_lasa import PhraseDictionary
from ..core.files_lasa import StrPath
from ..core.modeling_lasa import LaSAModel
from ..predict.loading import load_weights, public_name
from ..terms.loading import Terms, to_term_list
from .start import Start
from .variants import Variant


def init_checkpoint(
    encoder: StrPath,
    output: StrPath,
    dictionary: PhraseDictionary | StrPath | None = None,
    *,
    terms: Terms | None = None,
    variant: Mapping[str, Any] | None = None,
    revision: str | None = None,
) -> None:
    """Save an encoder, its tokenizer and a dictionary as a checkpoint that the Auto classes load for any task.

    Args:
        encoder: A Hub name or a folder.
        output: A new or empty folder. It appears whole or not at all.
        dictionary: A `PhraseDictionary` or a path. The bundled English dictionary if left out.
        terms: As for `train`.
        variant: As for `train`.
        revision: The branch, tag or commit of a model on the Hub.
    """
    check_new_folder(output)
    chosen = Variant.of(variant)
    start = Start(encoder, dictionary=dictionary, revision=revision)
    start.check()
    model = load_weights(LaSAModel.from_encoder_pretrained, encoder, revision=revision, **chosen.head_settings())
    model.config.encoder_name = public_name(encoder)
    tokenizer = chosen.apply_to(start.encoder_tokenizer(terms=None if terms is None else to_term_list(terms)))
    model.config.term_types = tokenizer.term_types
    with new_folder(output) as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)

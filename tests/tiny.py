"""Tiny random encoders and their tokenizers, made without the Hub."""

import string

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoConfig, AutoModel

from lasa_hf import PhraseDictionary

PHRASES = ["new york", "new york city", "as well as", "moved to", "the film", "don't know"]
TEXTS = [
    "She moved to New York.",
    "Good.",
    "I don't know the film, as well as you, in New York City or anywhere else.",
    "The film was bad",
]
MAX_LENGTH = 96
WIDTH = 16

_WORDS = ["she", "moved", "to", "new", "york", "city", "the", "film", "was", "good", "bad", "as", "well", "in", "or"]
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_CASED_WORDS = [*_WORDS, *(word.title() for word in _WORDS)]


def dictionary():
    return PhraseDictionary(PHRASES)


def _numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def _wordpiece():
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [*specials, *_WORDS, *_CHARACTERS, *(f"##{character}" for character in _CHARACTERS)]
    return transformers.BertTokenizer(vocab=_numbered(pieces), model_max_length=MAX_LENGTH)


def _byte_bpe():
    words = [f"Ġ{word}" for word in _CASED_WORDS]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in words for end in range(1, len(word))))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return transformers.RobertaTokenizer(vocab=_numbered(pieces), merges=merges, model_max_length=MAX_LENGTH)


def _sentencepiece():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *_CHARACTERS, *(f"▁{word}" for word in _CASED_WORDS)]
    return transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces], model_max_length=MAX_LENGTH)


TOKENIZERS = {"wordpiece": _wordpiece, "byte-bpe": _byte_bpe, "sentencepiece": _sentencepiece}

_SIZE = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 2 * WIDTH}
_AFTER_PADDING = {**_SIZE, "max_position_embeddings": MAX_LENGTH + 2}
_RELATIVE = {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]}
# Each architecture's tokenizer and settings.
ARCHITECTURES = {
    "bert": ("wordpiece", _SIZE),
    "roberta": ("byte-bpe", _AFTER_PADDING),
    "xlm-roberta": ("sentencepiece", _AFTER_PADDING),
    "distilbert": ("wordpiece", {"dim": WIDTH, "n_layers": 2, "n_heads": 2, "hidden_dim": 2 * WIDTH}),
    "electra": ("wordpiece", {**_SIZE, "embedding_size": WIDTH // 2}),
    "mpnet": ("byte-bpe", _AFTER_PADDING),
    "deberta-v2": ("sentencepiece", {**_SIZE, **_RELATIVE, "position_buckets": 8, "type_vocab_size": 0}),
    # A window shorter than the test sentences, so that ignoring it would show.
    "modernbert": ("byte-bpe", {**_SIZE, "local_attention": 4, "cls_token_id": 0, "sep_token_id": 2}),
}


def save_encoder(architecture, folder, **settings):
    """Save a plain encoder and its tokenizer, the same on every call."""
    kind, defaults = ARCHITECTURES[architecture]
    tokenizer = TOKENIZERS[kind]()
    common = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "max_position_embeddings": MAX_LENGTH,
        # At the stock 0.02, attention is nearly uniform and a wrong mask or position would hide in the tolerance.
        "initializer_range": 0.2,
    }
    config = AutoConfig.for_model(architecture, **{**common, **defaults, **settings})
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def without_dropout(model):
    """Make a model in training mode deterministic."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return model

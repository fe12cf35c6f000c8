import pickle
import random
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
import torch
from scipy import stats
from transformers import AutoModelForMaskedLM, AutoTokenizer

from lasa_hf import DataCollatorForSpanMasking, LaSATokenizer
from lasa_hf.pretraining.vocabulary import Vocabulary
from tests import tiny

# The tiny vocabularies spell the last three in several pieces.
WORDS = ["she", "moved", "the", "film", "was", "good", "quiz", "ox", "jumps"]
FALSE_ALARMS = 0.001


@pytest.fixture(params=tiny.TOKENIZERS)
def tokenizer(request):
    return tiny.TOKENIZERS[request.param]()


def sentences(count, words, vocabulary=WORDS):
    generator = random.Random(0)
    return [" ".join(generator.choices(vocabulary, k=words)) for _ in range(count)]


def encode(tokenizer, texts, **options):
    return [tokenizer(text, verbose=False, **options) for text in texts]


def spans(batch):
    """Each span's row and its slice of that row."""
    for row, labels in enumerate(batch["labels"].tolist()):
        for is_masked, run in groupby(range(len(labels)), lambda column: labels[column] != -100):  # noqa: B023
            if is_masked:
                columns = list(run)
                yield row, slice(columns[0], columns[-1] + 1)


def test_spans_are_whole_words_of_geometric_length(tokenizer):
    # Long rows, since each row's last span is shortened to fit the budget.
    examples = encode(tokenizer, sentences(4, 20_000))
    words = [example.word_ids() for example in examples]
    lengths = Counter()
    for row, span in spans(DataCollatorForSpanMasking(tokenizer, seed=0)(examples)):
        assert words[row][span.start - 1] != words[row][span.start]
        assert words[row][span.stop - 1] != words[row][span.stop]
        lengths[len(set(words[row][span]))] += 1
    assert set(lengths) == set(range(1, 11))
    expected = stats.geom(0.2).pmf(range(1, 11))
    observed = [lengths[length] for length in range(1, 11)]
    assert stats.chisquare(observed, expected / expected.sum() * sum(observed)).pvalue > FALSE_ALARMS
    assert np.average(range(1, 11), weights=observed) == pytest.approx(3.8, abs=0.15)


@pytest.mark.parametrize("masking", ["geometric", "phrases"])
@pytest.mark.parametrize(
    ("rows", "words", "share"), [(3000, 4, 0.15), (500, 25, 0.15), (40, 300, 0.15), (40, 300, 0.4)]
)
def test_the_budget_holds_at_any_length(masking, rows, words, share):
    tokenizer = tiny.TOKENIZERS["wordpiece"]()
    batch = DataCollatorForSpanMasking(tokenizer, share, masking=masking, seed=0)(
        encode(tokenizer, sentences(rows, words))
    )
    pieces = batch["attention_mask"].sum() - 2 * rows
    assert float((batch["labels"] != -100).sum() / pieces) == pytest.approx(share, abs=0.008)


def test_each_span_is_masked_replaced_or_kept_whole():
    tokenizer = tiny.TOKENIZERS["wordpiece"]()
    texts = sentences(60, 2000, [*WORDS[:6], *"abcdefghij", *["the"] * 4])
    batch = DataCollatorForSpanMasking(tokenizer, seed=0)(encode(tokenizer, texts))
    fates, drawn = Counter(), []
    for row, span in spans(batch):
        found, original = batch["input_ids"][row, span].tolist(), batch["labels"][row, span].tolist()
        assert found.count(tokenizer.mask_token_id) in (0, len(found))
        if len(found) >= 4:  # A shorter random one could equal the original.
            fate = "mask" if tokenizer.mask_token_id in found else "kept" if found == original else "random"
            fates[fate] += 1
            drawn += found * (fate == "random")
    observed = [fates[fate] for fate in ("mask", "random", "kept")]
    assert stats.chisquare(observed, np.array([0.8, 0.1, 0.1]) * sum(observed)).pvalue > FALSE_ALARMS
    assert stats.binomtest(drawn.count(tokenizer.vocab["the"]), len(drawn), 5 / 20).pvalue > FALSE_ALARMS


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("masking", ["geometric", "phrases"])
def test_all_but_the_spans_is_as_the_tokenizer_pads_it(tokenizer, side, masking):
    tokenizer.padding_side = side
    examples = [tokenizer(*pair) for pair in zip(tiny.TEXTS * 30, ["", *tiny.TEXTS[1:]] * 30, strict=True)]
    examples += [tokenizer(""), tokenizer("good bad", padding="max_length", max_length=30)]
    batch = DataCollatorForSpanMasking(tokenizer, 0.5, masking=masking, pad_to_multiple_of=8)(examples)
    padded = tokenizer.pad(examples, pad_to_multiple_of=8, return_tensors="pt")
    masked = batch.pop("labels")
    assert masked.max() > 0
    assert not torch.isin(masked, torch.tensor(tokenizer.all_special_ids)).any()
    batch["input_ids"] = torch.where(masked == -100, batch["input_ids"], masked)
    torch.testing.assert_close(batch, dict(padded))


def test_phrases_are_masked_whole_and_before_single_words(tokenizer):
    text = "she moved to New York City or in the film as well as good bad was " * 20
    collator = DataCollatorForSpanMasking(tokenizer, masking="phrases", dictionary=tiny.dictionary(), seed=0)
    batch = collator(encode(tokenizer, [text] * 5))
    found = {tokenizer.decode(batch["labels"][row, span]).strip().lower() for row, span in spans(batch)}
    assert found == {"moved to", "new york city", "the film", "as well as"}


def test_a_lasa_tokenizer_brings_its_dictionary_and_a_stock_model_trains_on_the_batch(encoder_folder):
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary())
    collator = pickle.loads(pickle.dumps(DataCollatorForSpanMasking(tokenizer, masking="phrases")))
    batch = collator(encode(tokenizer, ["one of the film in " * 9] * 4, return_special_tokens_mask=True))
    assert {tokenizer.decode(batch["labels"][row, span]) for row, span in spans(batch)} == {"the film"}
    assert batch.keys() == {"input_ids", "attention_mask", "token_type_ids", "labels"}
    model = AutoModelForMaskedLM.from_pretrained(encoder_folder())
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(model(**batch).loss)
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("seed", [None, 7])
def test_masks_repeat_by_seed_and_differ_by_batch_epoch_and_process(workers, seed, monkeypatch):
    tokenizer = tiny.TOKENIZERS["wordpiece"]()
    rows = [tokenizer(sentences(1, 50)[0], verbose=False)["input_ids"]] * 4

    def two_epochs(torch_seed=0, seed=seed):
        torch.manual_seed(torch_seed)
        collator = DataCollatorForSpanMasking(tokenizer, seed=seed)
        loader = torch.utils.data.DataLoader(rows, 2, num_workers=workers, collate_fn=collator)
        return [str(batch["labels"].tolist()) for _ in range(2) for batch in loader]

    first = two_epochs()
    assert first == two_epochs()
    others = two_epochs(torch_seed=1) if seed is None else two_epochs(seed=8)
    monkeypatch.setenv("RANK", "1")
    assert len({*first, *others, *two_epochs()}) == 12


@pytest.mark.real_models
@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
)
@pytest.mark.one_version
def test_real_vocabularies_agree_on_the_words(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    ids = np.array(tokenizer("Unbelievably, Zürichers hyperventilate (twice).", add_special_tokens=False).input_ids)
    words = np.split(ids, Vocabulary(tokenizer).word_starts(ids).nonzero()[0][1:])
    found = [tokenizer.decode(word).strip().lower().replace("ü", "u") for word in words]
    assert [word for word in found if word.isalpha()] == ["unbelievably", "zurichers", "hyperventilate", "twice"]


@pytest.mark.parametrize(
    ("settings", "examples", "message"),
    [
        ({"masking": "words"}, [], "has to be one of"),
        ({"mlm_probability": 15}, [], "up to 0.5"),
        ({"geometric_p": 0}, [], "geometric_p"),
        ({"dictionary": tiny.dictionary()}, [], 'only with masking="phrases"'),
        ({}, [{"text": "Good."}], "tokenized examples"),
        ({}, [[2, 99_999, 3]], "ids that this tokenizer lacks"),
    ],
)
def test_refusals(settings, examples, message):
    with pytest.raises(ValueError, match=message):
        DataCollatorForSpanMasking(tiny.TOKENIZERS["wordpiece"](), **settings)(examples)

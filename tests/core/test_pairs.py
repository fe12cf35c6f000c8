"""The head that compares the two texts of a pair."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import layer_norm
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from lasa_hf.core.heads_lasa import SequenceHead, in_second_text
from tests import tiny
from tests.core.test_heads import (
    WIDTH,
    assert_same_with_gradients,
    convolve,
    kernel_sizes,
    make_batch,
    make_head,
    maximum,
    pieces_by_span,
)

FIRSTS, SECONDS = [*tiny.TEXTS, "", "Good."], [*tiny.TEXTS[::-1], "Bad.", ""]
span_lengths = st.lists(st.integers(1, 3), max_size=4)


def compared(span, others):
    if not others:
        return torch.zeros(2 * WIDTH)
    own, *others = (layer_norm(sum(pieces), (WIDTH,)) for pieces in (span, *others))
    other = torch.stack([16 * own @ each / WIDTH for each in others]).softmax(0) @ torch.stack(others)
    return torch.cat([(own - other).abs(), own * other])


@given(st.lists(st.tuples(span_lengths, span_lengths), min_size=1, max_size=3), kernel_sizes)
@settings(max_examples=60)
def test_against_a_slow_loop(pairs, kernel_size):
    head = make_head(SequenceHead, kernel_size, head_type="cnn-aligned").double()
    hidden, span_ids = make_batch([[*first, 0, *second, 0] for first, second in pairs])
    hidden, across, expected = hidden.double(), head.across_spans.projection, []
    for row, ids, (first, _) in zip(hidden, span_ids.tolist(), pairs, strict=True):
        spans, cut = pieces_by_span(row, ids), len(first)
        margin = [torch.zeros(WIDTH)] * (kernel_size // 2)
        vectors = margin + [maximum(convolve(head.within_spans, pieces)) for pieces in spans] + margin
        windows = [
            torch.cat([*vectors[n : n + kernel_size], compared(span, spans[cut:] if n < cut else spans[:cut])])
            for n, span in enumerate(spans)
        ]
        sentence = maximum([(across.weight @ window + across.bias).relu() for window in windows])
        expected.append(head.sequence_output(torch.cat([sentence, row[0]])))
    logits, _ = head(hidden, span_ids, None, False)
    assert_same_with_gradients(logits, torch.stack(expected), [hidden, *head.parameters()])


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("padding_side", ["left", "right"])
@pytest.mark.parametrize("caps", [{}, {"max_span_length": 1}, {"max_spans": 7}])
def test_the_second_text_is_the_tokenizers(base_folder, architecture, padding_side, caps):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture), padding_side=padding_side, **caps)
    firsts = [*tiny.TEXTS, f"She {tokenizer.mask_token} to New York."]
    batch = tokenizer(firsts, firsts[::-1], padding=True, truncation=True, max_length=20, return_tensors="pt")
    expected = torch.tensor([[side == 1 for side in row.sequence_ids] for row in batch.encodings])
    found = in_second_text(batch["span_ids"], batch["input_ids"], batch["attention_mask"])
    assert torch.equal(found, expected & (batch["span_ids"] > 0))
    single = tokenizer(firsts, padding=True, return_tensors="pt")
    assert not in_second_text(single["span_ids"], single["input_ids"], single["attention_mask"]).any()


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_a_pairs_logits_are_the_same_alone_padded_embedded_and_compiled(base_folder, architecture):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture), head_type="cnn-aligned")
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture))
    rows = [tokenizer([first], [second], return_tensors="pt") for first, second in zip(FIRSTS, SECONDS, strict=True)]
    expected = torch.cat([model(**row).logits for row in rows])
    for side in ("left", "right"):
        batch = tokenizer(FIRSTS, SECONDS, padding=True, padding_side=side, return_tensors="pt")
        assert_close(model(**batch).logits, expected)
    torch.compiler.reset()
    assert_close(torch.compile(model, fullgraph=True, backend="eager")(**batch).logits, expected)
    embedded = model.get_input_embeddings()(batch.pop("input_ids"))
    assert_close(model(inputs_embeds=embedded, **batch).logits, expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision(base_folder, dtype):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(), head_type="cnn-aligned")
    batch = AutoTokenizer.from_pretrained(base_folder())(FIRSTS, SECONDS, padding=True, return_tensors="pt")
    expected = model(**batch).logits
    with torch.autocast("cpu", dtype):
        logits = model(**batch).logits
    logits.sum().backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    for found in (logits, model.to(dtype)(**batch).logits):
        assert_close(found.float(), expected, atol=0.02, rtol=0)

"""The heads against a slow loop over the method's equations."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import BertConfig

from lasa_hf import LaSAConfig
from lasa_hf.core.heads_lasa import SequenceHead, TokenHead

WIDTH = 4
# Each row is a list of runs: a span's length, or 0 for a piece in no span.
batches = st.lists(st.lists(st.integers(0, 4), max_size=6), min_size=1, max_size=4)
kernel_sizes = st.sampled_from([1, 3, 5])


def convolve(layer, vectors):
    """ReLU(W [v_{j-r} ; … ; v_{j+r}] + b) for each j, with zeros outside the list."""
    reach = layer.kernel_size // 2
    padded = [torch.zeros(WIDTH)] * reach + vectors + [torch.zeros(WIDTH)] * reach
    weight, bias = layer.projection.weight, layer.projection.bias
    return [(weight @ torch.cat(padded[j : j + layer.kernel_size]) + bias).relu() for j in range(len(vectors))]


def maximum(vectors):
    return torch.stack(vectors).amax(0) if vectors else torch.zeros(WIDTH)


def pieces_by_span(hidden, span_ids):
    return [[t for t, i in zip(hidden, span_ids, strict=True) if i == n] for n in range(1, max(span_ids) + 1)]


def make_batch(rows):
    span_ids = []
    for runs in rows:
        row = [0]
        for run in runs:
            row += [max(row) + 1] * run or [0]
        span_ids.append(torch.tensor(row))
    span_ids = torch.nn.utils.rnn.pad_sequence(span_ids, batch_first=True)
    return torch.randn(*span_ids.shape, WIDTH, requires_grad=True), span_ids


def make_head(head_class, kernel_size, **settings):
    torch.manual_seed(0)
    config = LaSAConfig(text_config=BertConfig(hidden_size=WIDTH), kernel_size=kernel_size, num_labels=3, **settings)
    return head_class(config).eval()


def assert_same_with_gradients(found, expected, inputs):
    assert_close(found, expected)
    weights = torch.randn_like(found)
    gradients = (torch.autograd.grad(out, inputs, weights, materialize_grads=True) for out in (found, expected))
    assert_close(*gradients)


@given(batches, kernel_sizes)
@settings(max_examples=60)
def test_sequence_head(rows, kernel_size):
    head = make_head(SequenceHead, kernel_size)
    hidden, span_ids = make_batch(rows)
    logits, span_vectors = head(hidden, span_ids, None, True)

    expected = []
    for row, ids, found_spans in zip(hidden, span_ids.tolist(), span_vectors, strict=True):
        spans = [maximum(convolve(head.within_spans, pieces)) for pieces in pieces_by_span(row, ids)]
        assert_close(list(found_spans), spans + [torch.zeros(WIDTH)] * (int(span_ids.max()) - len(spans)))
        expected.append(head.sequence_output(torch.cat([maximum(convolve(head.across_spans, spans)), row[0]])))
    assert_same_with_gradients(logits, torch.stack(expected), [hidden, *head.parameters()])


@given(batches, kernel_sizes)
@settings(max_examples=60)
def test_token_head(rows, kernel_size):
    head = make_head(TokenHead, kernel_size)
    hidden, span_ids = make_batch(rows)
    logits, span_vectors = head(hidden, span_ids, None, True)

    expected = []
    for row, ids, found_spans in zip(hidden, span_ids.tolist(), span_vectors, strict=True):
        convolved = [convolve(head.within_spans, pieces) for pieces in pieces_by_span(row, ids)]
        assert_close(list(found_spans[: len(convolved)]), list(map(maximum, convolved)))
        context = [convolved[number - 1].pop(0) if number else torch.zeros(WIDTH) for number in ids]
        expected.append(head.token_output(torch.cat([torch.stack(context), row], dim=1)))
    assert_same_with_gradients(logits, torch.stack(expected), [hidden, *head.parameters()])


def pool(kind, layer, vectors):
    if kind != "attention" or not vectors:
        return maximum(convolve(layer, vectors) if kind == "cnn" else vectors)
    scores = torch.cat([layer.scorer.weight @ (layer.keys.weight @ vector).tanh() for vector in vectors])
    return scores.softmax(0) @ torch.stack(vectors)


@pytest.mark.parametrize("head_type", ["cnn-max", "attention-max", "attention-attention"])
@given(batches, st.booleans())
@settings(max_examples=30)
def test_the_other_sequence_heads(head_type, rows, use_first_token):
    head = make_head(SequenceHead, 3, head_type=head_type, use_first_token=use_first_token)
    hidden, span_ids = make_batch(rows)
    within, across = head_type.split("-")
    expected = []
    for row, ids in zip(hidden, span_ids.tolist(), strict=True):
        spans = [pool(within, head.within_spans, pieces) for pieces in pieces_by_span(row, ids)]
        expected.append(
            head.sequence_output(torch.cat([pool(across, head.across_spans, spans), *row[:use_first_token]]))
        )
    logits, _ = head(hidden, span_ids, None, False)
    assert_same_with_gradients(logits, torch.stack(expected), [hidden, *head.parameters()])


@given(batches)
@settings(max_examples=30)
def test_a_tagger_with_attention_gives_each_token_its_spans_vector(rows):
    head = make_head(TokenHead, 3, head_type="attention-max")
    hidden, span_ids = make_batch(rows)
    for row, ids, found in zip(hidden, span_ids.tolist(), head(hidden, span_ids, None, False)[0], strict=True):
        spans = [pool("attention", head.within_spans, pieces) for pieces in [[], *pieces_by_span(row, ids)]]
        assert_close(found, head.token_output(torch.cat([torch.stack(spans)[ids], row], dim=1)))
        assert_close(list(head(row[None], torch.tensor([ids]), None, True)[1][0]), spans[1:])


def test_the_work_is_on_real_pieces_and_spans_only():
    head = make_head(SequenceHead, 3)
    rows_seen = []
    for level in (head.within_spans, head.across_spans):
        level.projection.register_forward_pre_hook(lambda _, inputs: rows_seen.append(len(inputs[0])))
    head(*make_batch([[40], [1] * 30, [2]]), None, False)
    assert rows_seen == [72, 32]


def test_a_batch_without_spans_reaches_every_parameter():
    # DDP stops at a parameter without a gradient.
    head = make_head(SequenceHead, 3)
    head(*make_batch([[0]]), None, False)[0].sum().backward()
    assert all(parameter.grad is not None for parameter in head.parameters())

"""What an accelerator asks of the models, as far as a CPU can show it."""

from unittest import mock

import pytest
import torch
from torch.nn.parallel import replicate
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer
from transformers.integrations.neftune import activate_neftune

from benchmarks.speed.operations import counting
from lasa_hf.core.encoders_lasa import PACKABLE
from lasa_hf.pretraining import SpanBoundaryModel
from lasa_hf.train.stand_ins import StateCache, frozen_encoder, skipping_padding
from tests import tiny
from tests.tiny import TEXTS

every_architecture = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
both_tasks = pytest.mark.parametrize("auto", [AutoModelForSequenceClassification, AutoModelForTokenClassification])


def encode(folder, texts=TEXTS, **options):
    return dict(AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt", **options))


def replica_of(model):
    """By torch's own `replicate`, with a copy in the place of the broadcast between GPUs."""
    broadcast = "_broadcast_coalesced_reshape"
    with mock.patch.dict(replicate.__globals__, {broadcast: lambda tensors, *_, **__: [[t.clone() for t in tensors]]}):
        (replica,) = replicate(model, [0])
    assert not list(replica.parameters())
    return replica


def assert_a_replica_agrees(model, loss):
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    results = [loss(each) for each in (replica_of(model), model)]
    assert_close(*([result, *torch.autograd.grad(result, weights, materialize_grads=True)] for result in results))


@every_architecture
@both_tasks
def test_a_data_parallel_replica(base_folder, architecture, auto):
    batch = encode(base_folder(architecture))
    assert_a_replica_agrees(auto.from_pretrained(base_folder(architecture)), lambda m: m(**batch).logits.sin().sum())


def test_replicas_span_vectors_can_be_joined(base_folder):
    model, batch = AutoModelForSequenceClassification.from_pretrained(base_folder()), encode(base_folder())
    halves = [{name: tensor[rows] for name, tensor in batch.items()} for rows in (slice(2), slice(2, 4))]
    joined = torch.cat([replica_of(model)(**half, output_span_vectors=True).span_vectors for half in halves])
    expected = model(**batch, output_span_vectors=True).span_vectors
    assert_close(joined[:, : expected.shape[1]], expected)
    assert not joined[:, expected.shape[1] :].any()


@every_architecture
@pytest.mark.filterwarnings("ignore:.*no trained masked-LM head")
def test_a_replica_in_pretraining(encoder_folder, architecture):
    batch = encode(encoder_folder(architecture))
    batch["labels"] = torch.where(torch.arange(batch["input_ids"].shape[1]) == 1, batch["input_ids"], -100)
    model = SpanBoundaryModel.from_encoder_pretrained(encoder_folder(architecture))
    assert_a_replica_agrees(model, lambda each: each(**batch).loss)


def test_a_replica_with_a_stand_in(encoder_folder):
    model, batch = AutoModelForSequenceClassification.from_pretrained(encoder_folder()), encode(encoder_folder())
    cache = StateCache(model)
    for stand_in in (skipping_padding(model), frozen_encoder(model, cache)):
        with stand_in:
            assert_a_replica_agrees(model, lambda each: each(**batch).logits.sin().sum())


@every_architecture
@both_tasks
def test_a_forward_pass_waits_for_the_device_at_most_twice(base_folder, architecture, auto):
    folder = base_folder(architecture)
    model = auto.from_pretrained(folder, head_type="cnn-aligned" if architecture == "roberta" else "cnn-cnn")
    one_short_row = [TEXTS[2]] * 3 + [TEXTS[2][:-1]]  # Too little padding to pack.
    for options in ({}, {"padding_side": "left"}, {"texts": TEXTS[:1]}, {"texts": one_short_row}):
        batch = encode(folder, **options)
        expected = model.eval()(**batch).logits
        with counting() as counts:
            logits = model(**batch).logits
        assert_close(logits, expected, atol=1e-5, rtol=0)
        labels = torch.zeros(logits.shape[:-1], dtype=torch.long)
        with counting() as training:
            model.train()(**batch, labels=labels)
        most = 1 if architecture in PACKABLE and "texts" not in options else 2
        for each in (counts, training):
            assert 1 <= each.synchronisations.total() <= most, each.synchronisations


def test_the_count_sees_each_way_to_wait():
    values = torch.arange(4)
    with counting() as counts:
        _ = values.tolist(), values.nonzero(), int(values[0]), values[values > 1], values[values], values + 1
    assert counts.synchronisations.total() == 4


@every_architecture
@pytest.mark.parametrize("side", ["left", "right"])
def test_neftune_adds_the_noise_that_it_gives_a_stock_encoder(base_folder, encoder_folder, architecture, side):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture))
    batch = tokenizer(TEXTS, padding="max_length", padding_side=side, return_tensors="pt")
    del batch["span_ids"]
    noisy = []
    for folder in (base_folder, encoder_folder):
        model = AutoModel.from_pretrained(folder(architecture)).eval()
        getattr(model, "encoder", model).training = model.get_input_embeddings().training = True
        activate_neftune(model, 5.0)
        model.get_input_embeddings().register_forward_hook(lambda _, __, output: noisy.append(output))
        torch.manual_seed(0)
        noisy.append(model(**batch)[0][batch["attention_mask"].bool()])
    assert_close(noisy[0], noisy[2])
    if side == "right":  # A stock encoder's positions shift under left padding.
        assert_close(noisy[1], noisy[3], atol=1e-5, rtol=0)

"""Skipping padding changes no result. The reference is the stock encoder, loaded without LaSA."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

from lasa_hf import LaSAModel
from lasa_hf.core import packing_lasa
from lasa_hf.core.encoders_lasa import PACKABLE, TESTED
from tests import tiny
from tests.tiny import TEXTS

EXACT = {"atol": 1e-5, "rtol": 0}
every_architecture = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
both_tasks = pytest.mark.parametrize("auto", [AutoModelForSequenceClassification, AutoModelForTokenClassification])


@pytest.fixture
def encode(base_folder):
    def encode(architecture, texts=TEXTS, **options):
        tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture))
        options = {"padding": "max_length", "max_length": tiny.MAX_LENGTH, **options}
        return tokenizer(texts, texts[::-1], return_tensors="pt", **options)

    return encode


@contextmanager
def computed_shapes(model):
    """Record the (rows, length) that the encoder computes on."""
    shapes = []
    with model.get_input_embeddings().register_forward_pre_hook(lambda _, args: shapes.append(tuple(args[0].shape))):
        yield shapes


def without_spans(batch):
    return {name: tensor for name, tensor in batch.items() if name != "span_ids"}


def loss_and_gradients(model, batch):
    model.zero_grad()
    logits = model(**batch).logits
    loss = (logits if logits.ndim == 2 else logits[batch["attention_mask"].bool()]).sin().mean()
    loss.backward()
    return logits, {name: parameter.grad for name, parameter in model.named_parameters()}


def test_every_listed_architecture_is_tested_here():
    assert set(tiny.ARCHITECTURES) == TESTED


@every_architecture
def test_what_the_encoder_computes_on(base_folder, encode, architecture):
    batch = encode(architecture)
    lengths = batch["attention_mask"].sum(1)
    model = AutoModel.from_pretrained(base_folder(architecture))
    with computed_shapes(model) as shapes:
        model(**batch)
        model.config.skip_padding = False
        model(**batch)
    skipping = (1, lengths.sum()) if architecture in PACKABLE else (len(lengths), lengths.max())
    assert shapes == [skipping, batch["input_ids"].shape]


@every_architecture
@pytest.mark.parametrize("attention", [None, "eager"])
def test_hidden_states_equal_the_stock_encoders(base_folder, encoder_folder, encode, architecture, attention):
    batch = encode(architecture)
    real = batch["attention_mask"].bool()
    stock = AutoModel.from_pretrained(encoder_folder(architecture))(**without_spans(batch), output_hidden_states=True)
    model = AutoModel.from_pretrained(base_folder(architecture), attn_implementation=attention)
    output = model(**batch, output_hidden_states=True)
    for found, expected in zip([output[0], *output.hidden_states], [stock[0], *stock.hidden_states], strict=True):
        assert_close(found[real], expected[real], **EXACT)
        assert not found[~real].any()


@every_architecture
@both_tasks
@pytest.mark.parametrize("checkpointing", [False, True])
def test_logits_and_gradients_equal_the_plain_paths(base_folder, encode, architecture, auto, checkpointing):
    if checkpointing and architecture == "mpnet":
        with pytest.raises(ValueError, match="gradient checkpointing"):
            auto.from_pretrained(base_folder(architecture)).gradient_checkpointing_enable()
        return
    model = tiny.without_dropout(auto.from_pretrained(base_folder(architecture))).train()
    plain = auto.from_pretrained(base_folder(architecture), skip_padding=False, attn_implementation="eager")
    plain.load_state_dict(model.state_dict())
    if checkpointing:
        model.gradient_checkpointing_enable()
        assert model.is_gradient_checkpointing
    batch = encode(architecture)
    assert_close(loss_and_gradients(model, batch), loss_and_gradients(plain, batch), **EXACT)


@pytest.mark.parametrize("architecture", sorted(PACKABLE))
@pytest.mark.parametrize("path", ["packed", "padded", "no padding"])
def test_attention_with_dropout_is_the_same_attention(base_folder, encode, monkeypatch, architecture, path):
    rates = []
    monkeypatch.setattr(packing_lasa, "dropout", lambda weights, rate: rates.append(rate) or weights)
    setting = "attention_dropout" if architecture in ("distilbert", "modernbert") else "attention_probs_dropout_prob"
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture), **{setting: 0.25})
    model.config.skip_padding = path == "packed"
    batch = encode(architecture, TEXTS[:1], padding=False) if path == "no padding" else encode(architecture)
    expected = loss_and_gradients(model, batch)
    for name, module in model.named_modules():
        module.training = name.endswith(("attention.self", "attention", "attn"))
    assert_close(loss_and_gradients(model, batch), expected, **EXACT)
    assert set(rates) == {0.25}


def test_attention_runs_on_blocks_of_similar_rows():
    lengths = torch.tensor([10, 100, 0, 11, 99, 10, 12])
    blocks = packing_lasa._similar_rows(torch.arange(128) < lengths[:, None])
    assert [(rows.tolist(), width) for rows, width in blocks] == [([1, 4], 100), ([6, 3, 0, 5], 12)]


@pytest.mark.parametrize("architecture", sorted(PACKABLE))
def test_checkpointing_replays_the_same_dropout(base_folder, encode, architecture):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture)).train()
    batch = encode(architecture)
    torch.manual_seed(1)
    expected = loss_and_gradients(model, batch)
    model.gradient_checkpointing_enable()
    torch.manual_seed(1)
    assert_close(loss_and_gradients(model, batch), expected, **EXACT)
    assert not torch.allclose(model(**batch).logits, expected[0])


@pytest.mark.parametrize("architecture", ["bert", "roberta", "modernbert"])
@given(masks=st.lists(st.lists(st.booleans(), min_size=9, max_size=9), min_size=1, max_size=5))
@settings(max_examples=25)
def test_any_mask(base_folder, encoder_folder, architecture, masks):
    model = LaSAModel.from_pretrained(base_folder(architecture))
    stock = AutoModel.from_pretrained(encoder_folder(architecture))
    mask = torch.tensor(masks)
    input_ids = torch.randint(stock.config.vocab_size // 8, mask.shape, generator=torch.Generator().manual_seed(0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing_lasa, "_CALL_COST", 20)
        hidden = model(input_ids, mask)[0]
    assert not hidden[~mask].any()
    for row, ids, real in zip(hidden, input_ids, mask, strict=True):
        if real.any():
            start = real.int().argmax()
            expected = stock(ids[None, start:], real[None, start:].long())[0][0]
            assert_close(row[real], expected[real[start:]], **EXACT)


@every_architecture
@pytest.mark.parametrize("side", ["left", "right"])
def test_attentions(base_folder, encoder_folder, encode, architecture, side):
    plain_batch, batch = encode(architecture), encode(architecture, padding_side=side)
    stock = AutoModel.from_pretrained(encoder_folder(architecture), attn_implementation="eager")
    model = AutoModel.from_pretrained(base_folder(architecture), attn_implementation="eager")
    expected = stock(**without_spans(plain_batch), output_attentions=True).attentions
    found = model(**batch, output_attentions=True).attentions
    assert len(found) == 2
    for layer, stock_layer in zip(found, expected, strict=True):
        assert layer.shape == stock_layer.shape
        for row, stock_row, real in zip(layer, stock_layer, batch["attention_mask"].bool(), strict=True):
            assert_close(row[:, real][:, :, real], stock_row[:, : real.sum(), : real.sum()], **EXACT)


def test_switching_attention_after_loading(base_folder, encode):
    model, batch = AutoModel.from_pretrained(base_folder()), encode("bert")
    expected = model(**batch)[0]
    model.set_attn_implementation("eager")
    assert len(model(**batch, output_attentions=True).attentions) == 2
    model.set_attn_implementation("sdpa")
    with computed_shapes(model) as shapes:
        assert_close(model(**batch)[0], expected)
    assert shapes[0][0] == 1


def test_the_encoder_alone_still_masks_padding(base_folder, encoder_folder, encode):
    batch = without_spans(encode("bert"))
    expected = AutoModel.from_pretrained(encoder_folder())(**batch)[0]
    assert_close(AutoModel.from_pretrained(base_folder()).encoder(**batch)[0], expected, **EXACT)


def test_given_positions_are_used(base_folder, encoder_folder, encode):
    batch = {**without_spans(encode("bert")), "position_ids": torch.arange(tiny.MAX_LENGTH).flip(0)[None]}
    real = batch["attention_mask"].bool()
    found, expected = (AutoModel.from_pretrained(folder())(**batch)[0] for folder in (base_folder, encoder_folder))
    assert_close(found[real], expected[real], **EXACT)


@every_architecture
@both_tasks
def test_mixed_precision(base_folder, encode, architecture, auto):
    model, batch = auto.from_pretrained(base_folder(architecture)), encode(architecture, TEXTS * 3)
    expected, expected_gradients = loss_and_gradients(model, batch)
    with torch.autocast("cpu", torch.bfloat16):
        logits, gradients = loss_and_gradients(model, batch)
    assert_close(logits.float(), expected, atol=0.05, rtol=0)
    flat = [torch.cat([each.flatten() for each in found.values()]) for found in (gradients, expected_gradients)]
    assert torch.cosine_similarity(*flat, dim=0) > 0.99


def test_threads_share_a_model(base_folder, encode):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder())
    batches = [encode("bert", (TEXTS * 3)[index : 2 * index + 1]) for index in range(8)]
    expected = [model(**batch).logits for batch in batches]
    with ThreadPoolExecutor(8) as pool:
        assert_close(list(pool.map(lambda batch: model(**batch).logits, batches * 10)), expected * 10, **EXACT)


@pytest.mark.parametrize(
    ("auto", "architecture"),
    [
        (AutoModelForTokenClassification, "bert"),
        *((AutoModelForSequenceClassification, a) for a in tiny.ARCHITECTURES),
    ],
)
def test_compile_takes_the_whole_graph(base_folder, encode, auto, architecture):
    torch.compiler.reset()
    model = tiny.without_dropout(auto.from_pretrained(base_folder(architecture))).train()
    # Tracing the backward pass takes as long again, and our part of it is the same under every encoder.
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager" if architecture == "bert" else "eager")
    for batch in (encode(architecture), encode(architecture, padding_side="left")):
        found, gradients = loss_and_gradients(compiled, batch)
        expected, expected_gradients = loss_and_gradients(model, batch)
        assert_close([found, *gradients.values()], [expected, *expected_gradients.values()], **EXACT)


@both_tasks
def test_an_export_holds_for_other_padding(base_folder, encode, auto):
    model = auto.from_pretrained(base_folder())
    exported = torch.export.export(model, (), dict(encode("bert"))).module()
    other = encode("bert", ["good", "bad", TEXTS[2], ""], padding_side="left")
    assert_close(exported(**other).logits, model(**other).logits, **EXACT)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@every_architecture
def test_on_cuda(base_folder, encode, architecture):
    model, batch = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture)), encode(architecture)
    expected = model(**batch).logits
    assert_close(model.cuda()(**batch.to("cuda")).logits.cpu(), expected, atol=1e-4, rtol=0)

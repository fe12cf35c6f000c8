import shutil

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from lasa_hf import LaSAForSequenceClassification, LaSAForTokenClassification, LaSAModel
from tests import tiny
from tests.tiny import TEXTS

every_architecture = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
both_tasks = pytest.mark.parametrize("auto", [AutoModelForSequenceClassification, AutoModelForTokenClassification])


@pytest.fixture
def batch(base_folder):
    return AutoTokenizer.from_pretrained(base_folder())(TEXTS, padding=True, return_tensors="pt")


@pytest.fixture
def model(base_folder):
    return AutoModelForSequenceClassification.from_pretrained(base_folder())


@every_architecture
@both_tasks
def test_logits_do_not_depend_on_padding_or_neighbours(base_folder, architecture, auto):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture))
    model = auto.from_pretrained(base_folder(architecture), num_labels=3)
    texts, pairs = [*TEXTS, ""], ["or bad", "New York", "in", "as well as", " "]
    alone = [model(**tokenizer(*row, return_tensors="pt")).logits[0] for row in zip(texts, pairs, strict=True)]
    for side in ("right", "left"):
        for padding in ({"padding": True}, {"padding": "max_length", "max_length": tiny.MAX_LENGTH + 9}):
            batch = tokenizer(texts, pairs, padding_side=side, return_tensors="pt", **padding)
            rows = zip(model(**batch).logits, batch["attention_mask"].bool(), strict=True)
            assert_close([row if row.ndim == 1 else row[real] for row, real in rows], alone, atol=1e-5, rtol=0)


@every_architecture
@both_tasks
def test_every_parameter_gets_a_gradient(base_folder, architecture, auto):
    model = auto.from_pretrained(base_folder(architecture)).train()
    batch = AutoTokenizer.from_pretrained(base_folder(architecture))(TEXTS, padding=True, return_tensors="pt")
    model(**batch).logits.sum().backward()
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []


@every_architecture
def test_a_base_checkpoint_is_the_encoder_and_a_task_model_adds_only_its_head(base_folder, architecture):
    _, loading = AutoModel.from_pretrained(base_folder(architecture), output_loading_info=True)
    assert not any(loading.values())
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        base_folder(architecture), output_loading_info=True
    )
    assert set(loading["missing_keys"]) == {f"classifier.{name}" for name in model.classifier.state_dict()}
    for name, parameter in model.classifier.named_parameters():
        if name.endswith("bias"):
            assert not parameter.any()
        else:
            assert parameter.std().item() == pytest.approx(model.config.text_config.initializer_range, rel=0.3)


@every_architecture
def test_save_and_load(encoder_folder, base_folder, architecture, tmp_path):
    model = LaSAForSequenceClassification.from_encoder_pretrained(encoder_folder(architecture), num_labels=3)
    model.save_pretrained(tmp_path)
    batch = AutoTokenizer.from_pretrained(base_folder(architecture))(TEXTS, padding=True, return_tensors="pt")
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert torch.equal(loaded(**batch).logits, model(**batch).logits)
    assert "lasa_sdpa" not in (tmp_path / "config.json").read_text()


@every_architecture
def test_the_position_limit(base_folder, architecture):
    tokenizer = AutoTokenizer.from_pretrained(base_folder(architecture))
    model = AutoModel.from_pretrained(base_folder(architecture))
    options = {"padding": True, "truncation": True, "return_tensors": "pt"}
    for texts in (["the film " * 99], ["the film " * 99, "good"]):
        assert model(**tokenizer(texts, max_length=tiny.MAX_LENGTH, **options))[0].shape[1] == tiny.MAX_LENGTH
        too_long = tokenizer(texts, max_length=tiny.MAX_LENGTH + 1, **options)
        if architecture == "deberta-v2":
            assert model(**too_long)[0].shape[1] == tiny.MAX_LENGTH + 1
        else:
            with pytest.raises(ValueError, match=f"Tokenize with `truncation=True, max_length={tiny.MAX_LENGTH}`"):
                model(**too_long)


@pytest.mark.parametrize(
    ("num_labels", "labels", "loss"),
    [
        (3, [0, 2, 1, 1], functional.cross_entropy),
        (1, [0.5, 2.0, 1.0, 4.0], lambda logits, labels: functional.mse_loss(logits[:, 0], labels)),
        (1, [0, 2, 1, 4], lambda logits, labels: functional.mse_loss(logits[:, 0], labels.float())),
        (2, [[0.0, 1.0], [1.0, 1.0], [0.0, 0.0], [1.0, 0.0]], functional.binary_cross_entropy_with_logits),
    ],
)
def test_sequence_losses(base_folder, batch, num_labels, labels, loss):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(), num_labels=num_labels)
    output = model(**batch, labels=torch.tensor(labels))
    assert_close(output.loss, loss(output.logits, torch.tensor(labels)))


def test_token_loss(base_folder, batch):
    labels = torch.where(batch["span_ids"] > 0, batch["span_ids"] % 3, -100)
    output = AutoModelForTokenClassification.from_pretrained(base_folder(), num_labels=3)(**batch, labels=labels)
    assert_close(output.loss, functional.cross_entropy(output.logits[labels >= 0], labels[labels >= 0]))


def test_outputs_on_request(model, batch):
    assert list(model(**batch)) == ["logits"]
    output = model(**batch, output_span_vectors=True, output_hidden_states=True)
    assert output.span_vectors.shape == (len(TEXTS), batch["span_ids"].max(), tiny.WIDTH)
    assert [layer.shape for layer in output.hidden_states] == [(*batch["input_ids"].shape, tiny.WIDTH)] * 3
    (logits,) = model(**batch, return_dict=False)
    assert torch.equal(logits, output.logits)


def test_spans_change_the_result(model, batch):
    one_span = {**batch, "span_ids": batch["span_ids"].clamp(max=1)}
    assert not torch.allclose(model(**one_span).logits, model(**batch).logits, atol=1e-4)


def test_embeddings_as_input(model, batch):
    embeddings = model.get_input_embeddings()(batch["input_ids"])
    assert_close(model(**{**batch, "input_ids": None}, inputs_embeds=embeddings).logits, model(**batch).logits)


@pytest.mark.parametrize(
    ("span_ids", "message"),
    [
        (None, "needs `span_ids`.*LaSATokenizer makes them"),
        ([[0, 1, 0, 0]], "tensor of integers, not list"),
        (torch.tensor([[0.0, 1, 0, 0]]), "tensor of integers, not torch.float32"),
        (torch.tensor([[0, 1, 0]]), r"has shape \(1, 3\) and the input has \(1, 4\)"),
        (torch.tensor([[0, 2, 0, 0]]), "is 2 in row 0, position 1"),
        (torch.tensor([[0, -1, 0, 0]]), "is -1 in row 0, position 1"),
        (torch.tensor([[1, 2, 1, 0]]), "is 1 in row 0, position 2"),
        (torch.tensor([[1, 0, 1, 0]]), "is 1 in row 0, position 2"),
        (torch.tensor([[0, 1, 1, 1]]), "is 1 in row 0, position 3. It has to be 0 for padding"),
    ],
)
def test_malformed_span_ids(model, span_ids, message):
    with pytest.raises(ValueError, match=message):
        model(torch.tensor([[2, 7, 3, 0]]), attention_mask=torch.tensor([[1, 1, 1, 0]]), span_ids=span_ids)


def test_resizing_embeddings(model, tmp_path):
    size = model.config.vocab_size + 3
    model.resize_token_embeddings(size, mean_resizing=False)
    model.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).get_input_embeddings().num_embeddings == size


def test_encoder_settings_at_load(base_folder, encoder_folder):
    for model in (
        AutoModel.from_pretrained(base_folder(), hidden_dropout_prob=0.3),
        LaSAModel.from_encoder_pretrained(encoder_folder(), hidden_dropout_prob=0.3),
    ):
        assert model.encoder.embeddings.dropout.p == 0.3
    with pytest.raises(TypeError, match="hidden_dropuot_prob"):
        LaSAModel.from_encoder_pretrained(encoder_folder(), hidden_dropuot_prob=0.3)


def test_a_new_model_names_no_checkpoint(encoder_folder):
    model, _ = LaSAModel.from_encoder_pretrained(encoder_folder(), output_loading_info=True)
    assert (model.name_or_path, model.config.name_or_path) == ("", "")


def test_one_dtype_throughout(base_folder, encoder_folder, batch):
    for model in (
        AutoModelForSequenceClassification.from_pretrained(base_folder(), dtype=torch.bfloat16),
        AutoModelForTokenClassification.from_config(AutoConfig.from_pretrained(base_folder()), dtype=torch.bfloat16),
        LaSAForSequenceClassification.from_encoder_pretrained(encoder_folder(), dtype=torch.bfloat16),
    ):
        assert {parameter.dtype for parameter in model.parameters()} == {torch.bfloat16}
        assert model(**batch).logits.isfinite().all()


def test_a_plain_checkpoint_does_not_load_as_lasa(base_folder, encoder_folder):
    with pytest.raises(ValueError, match=r"plain 'bert' checkpoint.*from_encoder_pretrained"):
        LaSAForSequenceClassification.from_pretrained(encoder_folder())
    with pytest.raises(ValueError, match="holds none of the weights"):
        LaSAModel.from_pretrained(encoder_folder(), config=AutoConfig.from_pretrained(base_folder()))


def test_a_lasa_checkpoint_does_not_load_as_an_encoder(base_folder, encoder_folder, tmp_path):
    with pytest.raises(ValueError, match="LaSA checkpoint already"):
        LaSAModel.from_encoder_pretrained(base_folder())
    shutil.copy(f"{encoder_folder()}/config.json", tmp_path)
    shutil.copy(f"{base_folder()}/model.safetensors", tmp_path)
    with pytest.raises(ValueError, match="holds none of the weights"):
        LaSAModel.from_encoder_pretrained(tmp_path)


def test_one_tasks_output_layer_does_not_load_as_the_others(model, tmp_path):
    model.save_pretrained(tmp_path)
    _, loading = LaSAForTokenClassification.from_pretrained(tmp_path, output_loading_info=True)
    assert set(loading["missing_keys"]) == {"classifier.token_output.weight", "classifier.token_output.bias"}


def test_another_number_of_labels(model, batch, tmp_path):
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path, num_labels=5, ignore_mismatched_sizes=True)
    assert loaded(**batch).logits.shape == (len(TEXTS), 5)
    assert_close(loaded.classifier.within_spans.state_dict(), model.classifier.within_spans.state_dict())


@pytest.mark.real_models
@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilbert-base-uncased"])
def test_real_weights_arrive_whole(name):
    batch = AutoTokenizer.from_pretrained(name)(TEXTS, padding=True, return_tensors="pt")
    real = batch["attention_mask"].bool()
    found = LaSAModel.from_encoder_pretrained(name)(**batch)[0]
    assert_close(found[real], AutoModel.from_pretrained(name)(**batch)[0][real], atol=1e-4, rtol=0)


def test_dtype_is_obeyed_and_a_config_is_refused(encoder_folder):
    load = LaSAForSequenceClassification.from_encoder_pretrained
    assert load(encoder_folder(), dtype=torch.bfloat16).dtype == torch.bfloat16
    with pytest.raises(TypeError, match="makes the config"):
        load(encoder_folder(), config=None)
    with pytest.raises(TypeError, match="takes `dtype`"):
        load(encoder_folder(), torch_dtype=torch.bfloat16)

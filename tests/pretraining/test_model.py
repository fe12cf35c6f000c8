import pytest
import torch
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, Trainer, TrainingArguments

from lasa_hf import DataCollatorForSpanMasking
from lasa_hf.pretraining import SpanBoundaryModel, SpanLossCallback
from lasa_hf.pretraining.boundary import BoundaryHead, MaskedPieces
from tests import tiny


def masked_lm(folder, **settings):
    torch.manual_seed(0)
    return AutoModelForMaskedLM.from_config(AutoConfig.from_pretrained(folder, **settings)).eval()


def masked_batch(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return DataCollatorForSpanMasking(tokenizer, 0.4, seed=0)([tokenizer(text) for text in tiny.TEXTS])


@pytest.mark.parametrize(
    ("architecture", "settings"), [*((name, {}) for name in tiny.ARCHITECTURES), ("deberta-v2", {"legacy": False})]
)
def test_the_losses_are_the_stock_one_and_the_equation(encoder_folder, architecture, settings):
    stock, batch = masked_lm(encoder_folder(architecture), **settings), masked_batch(encoder_folder(architecture))
    expected = stock(**batch, output_hidden_states=True)
    hidden = stock.base_model(batch["input_ids"], attention_mask=batch["attention_mask"]).last_hidden_state
    model = SpanBoundaryModel(stock)
    output = model(**batch)
    assert_close(output.mlm_loss, expected.loss)

    head, embeddings, losses = model.span_boundary, stock.get_input_embeddings().weight, []
    for row, column in (batch["labels"] != -100).nonzero().tolist():
        unmasked = (batch["labels"][row] == -100).nonzero().flatten().tolist()
        before, after = max(at for at in unmasked if at < column), min(at for at in unmasked if at > column)
        features = torch.cat([hidden[row, before], hidden[row, after], head.positions.weight[column - before - 1]])
        logits = embeddings @ head.transform(features) + head.bias
        losses.append(-logits.log_softmax(0)[batch["labels"][row, column]])
    assert_close(output.sbo_loss, torch.stack(losses).mean())
    assert_close(output.loss, output.mlm_loss + output.sbo_loss)


def test_a_prediction_depends_on_the_two_boundaries_and_the_position_alone():
    embeddings = torch.nn.Embedding(11, 6)
    head = BoundaryHead(8, embeddings)
    is_masked = torch.tensor([[0, 1, 1, 1, 0, 0, 1, 0], [0, 0, 0, 0, 1, 1, 0, 0]]).bool()
    pieces, hidden = MaskedPieces.find(is_masked), torch.randn(2, 8, 8)
    influence = torch.autograd.functional.jacobian(lambda vectors: head(vectors, pieces, embeddings.weight), hidden)
    used = [each.nonzero().tolist() for each in influence.abs().sum(dim=(1, 4))]
    assert used == [[[0, 0], [0, 4]]] * 3 + [[[0, 5], [0, 7]]] + [[[1, 3], [1, 6]]] * 2

    hidden[1, 3], hidden[1, 6] = hidden[0, 0], hidden[0, 4]
    logits = head(hidden, pieces, embeddings.weight)
    assert_close(logits[4:6], logits[0:2])
    assert not torch.allclose(logits[0], logits[1])


def test_the_decoder_is_tied_and_reads_masked_pieces_only(encoder_folder):
    model, batch = SpanBoundaryModel(masked_lm(encoder_folder())), masked_batch(encoder_folder())
    shapes, logits = [], []
    model.masked_lm.get_output_embeddings().register_forward_hook(lambda _, __, output: shapes.append(output.shape))
    model.span_boundary.register_forward_hook(lambda _, __, output: logits.append(output))
    model(**batch)
    assert shapes == [logits[0].shape] == [(int((batch["labels"] != -100).sum()), model.config.vocab_size)]
    (gradient,) = torch.autograd.grad(logits[0].sum(), model.masked_lm.get_input_embeddings().weight)
    assert gradient.abs().sum(dim=1).all()  # Of pieces that are not in the batch too.


def test_a_batch_with_nothing_masked_costs_nothing_and_reaches_every_weight(encoder_folder):
    model, batch = SpanBoundaryModel(masked_lm(encoder_folder())), masked_batch(encoder_folder())
    loss = model(**batch | {"labels": torch.full_like(batch["labels"], -100)}, num_items_in_batch=0).loss
    loss.backward()
    assert loss == 0
    assert all(weight.grad is not None and not weight.grad.any() for weight in model.parameters())


def test_the_stock_trainer_logs_both_losses_accumulates_and_resumes(encoder_folder, tmp_path):
    batch = masked_batch(encoder_folder())
    rows = [{name: tensor[row] for name, tensor in batch.items()} for row in range(4)]

    def train(resume=None, **settings):
        stock = masked_lm(encoder_folder(), attention_probs_dropout_prob=0, hidden_dropout_prob=0)
        common = {"max_steps": 2, "optim": "sgd", "learning_rate": 0.1, "logging_steps": 1, "save_steps": 1}
        args = TrainingArguments(tmp_path, use_cpu=True, **common, **settings)
        trainer = Trainer(SpanBoundaryModel(stock), args, train_dataset=rows, callbacks=[SpanLossCallback()])
        trainer.train(resume)
        return trainer.model.state_dict(), trainer.state.log_history[0]

    whole, log = train()
    assert log["mlm_loss"] + log["sbo_loss"] == pytest.approx(log["loss"], abs=1e-3)
    assert_close(train(str(tmp_path / "checkpoint-1"))[0], whole)
    assert_close(train(per_device_train_batch_size=1, gradient_accumulation_steps=4)[0], whole)
    assert_close(train(gradient_checkpointing=True)[0], whole)


def test_only_an_encoder_without_a_head_is_warned_of(encoder_folder, tmp_path, recwarn):
    masked_lm(encoder_folder()).save_pretrained(tmp_path)
    SpanBoundaryModel.from_encoder_pretrained(tmp_path)
    assert not [warning for warning in recwarn if "masked-LM" in str(warning.message)]
    with pytest.warns(UserWarning, match="no trained masked-LM head"):
        SpanBoundaryModel.from_encoder_pretrained(encoder_folder())


def test_other_models_are_refused(base_folder, tmp_path):
    with pytest.raises(ValueError, match="Adapt the plain encoder first"):
        SpanBoundaryModel.from_encoder_pretrained(base_folder())
    AutoConfig.for_model("gpt2").save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="Not 'gpt2'"):
        SpanBoundaryModel.from_encoder_pretrained(tmp_path)


def test_new_tokens_can_be_predicted(encoder_folder):
    model, batch = SpanBoundaryModel(masked_lm(encoder_folder())), masked_batch(encoder_folder())
    model.resize_token_embeddings(model.config.vocab_size + 2)
    batch["labels"][0, 1] = model.config.vocab_size - 1
    assert model(**batch).loss.isfinite()

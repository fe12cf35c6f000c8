import pytest
import torch
from transformers import AutoModel

from lasa_hf.core.operations_lasa import Dropout, dropout


@pytest.mark.parametrize("probability", [0.01, 0.1, 0.5, 0.9])
def test_values_drop_independently_at_the_given_rate(probability):
    values = torch.ones(250_001, 4, requires_grad=True)
    output = dropout(values, probability)
    assert output.unique().tolist() == pytest.approx([0, 1 / (1 - probability)], rel=1e-3)
    # Each column is made from another quarter of the same 64 random bits.
    dropped = (output == 0).float()
    assert dropped.mean(0).tolist() == pytest.approx([probability] * 4, abs=0.004)
    assert (dropped.T.corrcoef() - torch.eye(4)).abs().max() < 0.01
    output.sum().backward()
    assert torch.equal(values.grad, output)


def test_the_edges():
    values = torch.ones(3, 3, dtype=torch.bfloat16)
    assert torch.equal(dropout(values, 0.0), values)
    assert not dropout(values, 1.0).any()
    assert dropout(values.T, 0.5).dtype == torch.bfloat16
    assert dropout(values[:0], 0.5).shape == (0, 3)
    assert Dropout(0.5).eval()(values) is values


def test_the_seed_decides():
    def draw(seed):
        torch.manual_seed(seed)
        return dropout(torch.ones(99), 0.5).tolist()

    assert draw(0) == draw(0) != draw(1)


def test_the_encoder_keeps_its_rates(base_folder, encoder_folder):
    found, stock = (
        [each for each in AutoModel.from_pretrained(folder(), hidden_dropout_prob=0.3).modules() if hasattr(each, "p")]
        for folder in (base_folder, encoder_folder)
    )
    assert [(type(each), each.p, each.training) for each in found] == [(Dropout, each.p, False) for each in stock]

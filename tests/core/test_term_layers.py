"""What the three models make of a list's matches."""

import json

import pytest
import torch
from transformers import AutoTokenizer, DataCollatorForTokenClassification

from lasa_hf import (
    DataCollatorForEntityRecognition,
    LaSAError,
    LaSAForEntityRecognition,
    LaSAForSequenceClassification,
    LaSAForTokenClassification,
    LaSATokenizer,
    TermList,
)
from tests import tiny

TERMS = TermList({"new york": "Place", "film": "Work"})
TEXT = "she moved to new york city"
NEW = 4  # The place of its piece.
LABELS = {
    LaSAForSequenceClassification: ["no", "yes"],
    LaSAForTokenClassification: ["O", "B-Place", "I-Place", "B-Work", "I-Work"],
    LaSAForEntityRecognition: ["Place", "Work"],
}
COUNTING = [LaSAForTokenClassification, LaSAForEntityRecognition]


@pytest.fixture
def make(encoder_folder):
    def make(model_class, terms=TERMS, **settings):
        torch.manual_seed(0)
        settings |= {"id2label": dict(enumerate(LABELS[model_class])), "initializer_range": 0.02}
        if model_class is LaSAForEntityRecognition:
            settings.setdefault("entity_overlap", "none")
        model = model_class.from_encoder_pretrained(encoder_folder(), term_types=terms and terms.types, **settings)
        return model, LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), terms=terms)

    return make


def labelled(model, tokenizer, label, rows=20):
    """A batch in which "new york" has this label, or none."""
    if isinstance(model, LaSAForEntityRecognition):
        entities = [{"start": 13, "end": 21, "label": label}] if label else []
        collator = DataCollatorForEntityRecognition(tokenizer, {"Place": 0, "Work": 1})
        return collator([{"text": TEXT, "entities": entities}] * rows)
    tags = ["O"] * 3 + ([f"B-{label}", f"I-{label}"] if label else ["O"] * 2) + ["O"]
    row = {**tokenizer(TEXT), "labels": [-100, *map(LABELS[type(model)].index, tags), -100]}
    return DataCollatorForTokenClassification(tokenizer)([row] * rows)


@torch.no_grad()
def shift(model, tokenizer, text=TEXT):
    batch = tokenizer(text, return_tensors="pt")
    with_list = model.eval()(**batch).logits
    model.term_layer.train()
    return (with_list - model(**batch).logits)[0]


def at_match(model, shifts):
    """For Place and for Work."""
    return (shifts[NEW, 1] if isinstance(model, LaSAForEntityRecognition) else shifts[NEW, [1, 3]]).tolist()


@pytest.mark.parametrize("model_class", COUNTING)
def test_training_is_that_of_a_model_without_a_list(make, model_class):
    gradients = []
    for terms in (TERMS, None):
        model, tokenizer = make(model_class, terms)
        model.train()(**labelled(model, tokenizer, "Place")).loss.backward()
        gradients.append({name: weight.grad for name, weight in model.named_parameters()})
    torch.testing.assert_close(*gradients, atol=0, rtol=0)


@pytest.mark.parametrize("model_class", COUNTING)
def test_trust_follows_the_labels(make, model_class):
    def after(label):
        model, tokenizer = make(model_class)
        model.train()(**labelled(model, tokenizer, label))
        return at_match(model, shift(model, tokenizer))

    untrained = at_match(*(made := make(model_class))[:1], shift(*made))
    right, wrong, renamed = after("Place"), after(None), after("Work")
    assert right[0] > untrained[0] > 2
    assert untrained[1] <= 0
    assert 0 < wrong[0] < 0.2
    assert wrong[1] <= 0
    assert renamed[1] > 1
    assert renamed[0] < 0.2


@pytest.mark.parametrize("model_class", COUNTING)
def test_another_case_or_a_second_type_counts_for_less(make, model_class):
    def gain(terms):
        model, tokenizer = make(model_class, TERMS)
        tokenizer.terms = TermList(terms)
        return at_match(model, shift(model, tokenizer))[0]

    sure = gain({"new york": "Place"})
    assert 0 < gain({"New York": "Place"}) < sure
    assert 0 < gain({"new york": ["Place", "Work"]}) < sure


def test_only_a_flat_model_holds_a_match_against_what_is_within_it(make):
    flat, nested = (shift(*make(LaSAForEntityRecognition, entity_overlap=overlap)) for overlap in ("none", "nested"))
    assert flat[NEW, 0, 0] < 0
    assert flat[NEW + 1, 1, 0] < 0
    assert flat[NEW, 1, 1] < 0
    assert flat[NEW, 2, 0] == flat[1, 0, 0] == 0
    assert nested.any(2).nonzero().tolist() == [[NEW, 1]]


def test_matches_side_by_side_stay_apart(make):
    shifts = shift(*make(LaSAForEntityRecognition), "film film")
    assert (shifts > 0).nonzero().tolist() == [[1, 0, 1], [2, 0, 1]]


def test_the_counts_are_of_the_rows(make):
    model, tokenizer = make(LaSAForEntityRecognition)
    entities = [{"start": 0, "end": 4, "label": "Work"}, {"start": 5, "end": 18, "label": "Place"}]
    collator = DataCollatorForEntityRecognition(tokenizer, {"Place": 0, "Work": 1})
    batch = collator([{"text": "film new york city", "entities": entities}, {"text": "to", "entities": []}])
    model.eval()(**batch)
    assert not model.term_layer.labelled.any()
    model.train()(**batch)
    layer = model.term_layer
    assert layer.labelled.tolist() == [1, 1]
    assert layer.hits[1:].sum((1, 2, 3, 4)).tolist() == [[0, 0], [0, 1]]
    assert layer.misses[1:].sum((1, 2, 3, 4)).tolist() == [[1, 1], [1, 0]]


def test_a_classifier_starts_as_one_without_a_list_and_learns_from_the_types(make):
    (model, tokenizer), (plain, without) = (
        make(LaSAForSequenceClassification),
        make(LaSAForSequenceClassification, None),
    )
    output = model(**tokenizer(TEXT, return_tensors="pt"), labels=torch.tensor([1]))
    assert output.logits.equal(plain(**without(TEXT, return_tensors="pt")).logits)
    output.loss.backward()
    assert model.term_layer.vectors.grad.any(1).tolist() == [True, False]


@pytest.mark.parametrize("model_class", LABELS)
def test_saving_padding_and_compiling_change_nothing(make, model_class, tmp_path):
    model, tokenizer = make(model_class)
    with torch.no_grad():
        for tensor in model.term_layer.state_dict().values():
            tensor.copy_(torch.rand(tensor.shape) * (0.1 if tensor.is_floating_point() else 9))
    alone = model(**tokenizer("the film", return_tensors="pt")).logits[0]
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 2
    loaded = torch.compile(model_class.from_pretrained(tmp_path), backend="eager", fullgraph=True)
    batch = AutoTokenizer.from_pretrained(tmp_path)(["the film", TEXT], padding=True, return_tensors="pt")
    possible = alone > -1000
    torch.testing.assert_close(loaded(**batch).logits[0, : len(alone)][possible], alone[possible], atol=1e-4, rtol=0)


@pytest.mark.parametrize("model_class", LABELS)
def test_a_model_without_a_list_saves_nothing_of_one(make, model_class, tmp_path):
    model, _ = make(model_class, None)
    model.save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    assert model.term_layer is None
    assert saved["format_version"] == 1
    assert "term_types" not in saved


def test_a_tokenizer_that_does_not_go_with_the_model_is_refused(make):
    (model, tokenizer), (plain, without) = make(LaSAForTokenClassification), make(LaSAForTokenClassification, None)
    with pytest.raises(LaSAError, match="needs `term_ids`"):
        model(**without(TEXT, return_tensors="pt"))
    with pytest.raises(LaSAError, match=r"term_types=tokenizer\.term_types"):
        plain(**tokenizer(TEXT, return_tensors="pt"))
    with pytest.raises(LaSAError, match="not among the model's 1"):
        make(LaSAForTokenClassification, TermList({"a": "b"}))[0](**tokenizer("film", return_tensors="pt"))

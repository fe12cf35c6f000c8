import numpy as np
import pytest

from lasa_hf import DataCollatorForEntityRecognition, LaSAError, LaSATokenizer
from lasa_hf.core.decoding_lasa import find_candidates, select_entities
from lasa_hf.core.entity_modeling_lasa import decoding_settings, entity_labels
from lasa_hf.tasks.tagged_words import Tagged, running_words

TYPES = {"city": 0, "state": 1}
TEXT = "She moved to New York City, not Zürich."


def marked(text, *pairs):
    return [
        {"start": text.index(surface), "end": text.index(surface) + len(surface), "label": label}
        for surface, label in pairs
    ]


@pytest.fixture
def tokenizer(base_folder):
    return LaSATokenizer.from_pretrained(base_folder())


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "modernbert"])
def test_decoding_the_labels_gives_the_entities_back(base_folder, architecture):
    tokenizer = LaSATokenizer.from_pretrained(base_folder(architecture))
    offsets = tokenizer(TEXT, return_offsets_mapping=True)["offset_mapping"]
    pairs = [("She", "city"), ("New York City", "city"), ("New York", "state"), ("Zü", "state")]
    logits = np.full((len(offsets), 8, 2), -9.0)
    for start, stop, label in entity_labels(TEXT, offsets, marked(TEXT, *pairs), TYPES):
        logits[start, stop - start - 1, label] = 9.0
    found = select_entities(find_candidates(logits, TEXT, offsets, dict(enumerate(TYPES)), 0.5, False), "nested")
    assert [(TEXT[each.start : each.end], each.label) for each in found] == pairs


def test_an_entity_that_the_pieces_or_the_row_cut_is_not_judged(tokenizer):
    offsets = tokenizer(TEXT, return_offsets_mapping=True, truncation=True, max_length=7)["offset_mapping"]
    entities = marked(TEXT, ("move", "city"), (" New York ", "state"), ("New York City", "city"), ("Zürich", "city"))
    assert entity_labels(TEXT, offsets, entities * 2, TYPES) == [[2, 3, -100], [4, 6, 1], [4, 6, -100]]


@pytest.mark.parametrize(
    ("entity", "message"),
    [
        ({"start": 0, "end": 99, "label": "city"}, "from 0 to 99 marks nothing"),
        ({"start": 3, "end": 4, "label": "city"}, "from 3 to 4 marks nothing"),
        ({"start": 0, "end": 3, "label": "town"}, "'town' is not one of the model's"),
    ],
)
def test_bad_entities_are_refused(entity, message):
    with pytest.raises(LaSAError, match=message):
        entity_labels(TEXT, [(0, 3)], [entity], TYPES)


@pytest.mark.parametrize(
    ("pairs", "overlap", "whole_words"),
    [
        ([], "none", True),
        ([("New ", "city"), (" York", "city"), ("York", "city")], "none", True),
        ([("New York City", "city"), ("York", "state"), ("Zür", "city")], "nested", False),
        ([("New York", "state"), ("York City", "city")], "any", True),
        ([("New York", "state"), ("New York", "city")], "any", True),
    ],
)
def test_the_settings_follow_the_data(pairs, overlap, whole_words):
    rows = [(TEXT, marked(TEXT, *pairs)), ("Good.", [])]
    assert decoding_settings(rows) == {"entity_overlap": overlap, "whole_words": whole_words}


@pytest.mark.parametrize(("side", "expected"), [("right", [1, 3, 1]), ("left", [5, 7, 1])])
def test_the_collator_moves_labels_with_the_padding(tokenizer, side, expected):
    tokenizer.padding_side = side
    collate = DataCollatorForEntityRecognition(tokenizer, TYPES, pad_to_multiple_of=8)
    raw = [{"text": "New York", "entities": marked("New York", ("New York", "state"))}, {"text": "a", "entities": []}]
    encoded = [{**tokenizer("New York"), "labels": [[1, 3, 1]], "id": "x"}, {**tokenizer("a"), "labels": []}]
    for rows in (raw, encoded):
        batch = collate(rows)
        assert batch["labels"].tolist() == [[expected], [[-100] * 3]]
        assert tokenizer.decode(batch["input_ids"][0, expected[0] : expected[1]]) == "new york"
    assert set(collate([{"text": "Good."}])) == set(tokenizer.model_input_names)


def test_the_collator_says_what_a_row_lacks(tokenizer):
    collate = DataCollatorForEntityRecognition(tokenizer)
    for row, message in [
        ({}, "remove_unused_columns=False"),
        ({"text": "a", "entities": []}, "`label2id`"),
        ({**tokenizer("a"), "labels": [0, 1, 0]}, "a list of .first piece"),
    ]:
        with pytest.raises(LaSAError, match=message):
            collate([row])


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("name", ["Jose\u0301", "ที่นี่", "❤\ufe0f"])
def test_an_entity_keeps_the_marks_that_a_tokenizer_strips(base_folder, architecture, name):
    text = f"to {name} or"
    offsets = LaSATokenizer.from_pretrained(base_folder(architecture))(
        text, return_offsets_mapping=True
    ).offset_mapping
    ((start, stop, label),) = entity_labels(text, offsets, marked(text, (name, "city")), TYPES)
    assert label == 0
    logits = np.full((len(offsets), 20, 1), -9.0)
    logits[start, stop - start - 1] = 9.0
    assert [text[each.start : each.end] for each in find_candidates(logits, text, offsets, {0: "city"})] == [name]
    words = running_words(text, [Tagged(*piece, "O", 1.0) for piece in offsets[1:-1]])
    assert "".join(text[word.start : word.end] for word in words) == f"to{name}or"

import pytest
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer, pipeline

from tests.tiny import TEXTS


@pytest.fixture(params=["bert", "roberta"])
def make_pipeline(request, base_folder, tmp_path):
    def make(task, auto, labels):
        AutoTokenizer.from_pretrained(base_folder(request.param)).save_pretrained(tmp_path)
        names = {"id2label": dict(enumerate(labels)), "label2id": {name: i for i, name in enumerate(labels)}}
        auto.from_pretrained(base_folder(request.param), **names).save_pretrained(tmp_path)
        return pipeline(task, str(tmp_path), device="cpu")

    return make


def logits(pipe, *texts):
    return pipe.model(**pipe.tokenizer(*texts, return_tensors="pt")).logits[0].detach()


@pytest.mark.parametrize("batch_size", [1, 3])
def test_text_classification(make_pipeline, batch_size):
    pipe = make_pipeline("text-classification", AutoModelForSequenceClassification, ["no", "yes"])
    inputs = [*TEXTS, {"text": TEXTS[0], "text_pair": TEXTS[1]}]
    for item, result in zip(inputs, pipe(inputs, batch_size=batch_size), strict=True):
        scores = logits(pipe, *([item] if isinstance(item, str) else item.values())).softmax(0)
        assert result == {
            "label": ["no", "yes"][scores.argmax()],
            "score": pytest.approx(float(scores.max()), abs=1e-5),
        }


@pytest.mark.parametrize("batch_size", [1, 3])
def test_token_classification(make_pipeline, batch_size):
    pipe = make_pipeline("token-classification", AutoModelForTokenClassification, ["O", "B-LOC", "I-LOC"])
    for text, result in zip(TEXTS, pipe(TEXTS, batch_size=batch_size, ignore_labels=[]), strict=True):
        expected = logits(pipe, text).softmax(1).amax(1)[1:-1].tolist()
        assert [piece["score"] for piece in result] == pytest.approx(expected, abs=1e-5)


def test_token_classification_in_windows(make_pipeline):
    pipe = make_pipeline("token-classification", AutoModelForTokenClassification, ["O", "B-LOC", "I-LOC"])
    text = " ".join([TEXTS[0]] * 40)
    entities = pipe(text, stride=8, aggregation_strategy="simple", ignore_labels=[])
    assert (entities[0]["start"], entities[-1]["end"]) == (0, len(text))


@pytest.mark.parametrize("batch_size", [1, 3])
def test_zero_shot(make_pipeline, batch_size):
    labels = ["contradiction", "neutral", "entailment"]
    pipe = make_pipeline("zero-shot-classification", AutoModelForSequenceClassification, labels)
    result = pipe(TEXTS[0], ["city", "the film"], hypothesis_template="in {}", batch_size=batch_size)
    first, second = (logits(pipe, TEXTS[0], f"in {label}")[2] for label in result["labels"])
    assert result["scores"][0] == pytest.approx((first - second).sigmoid().item(), abs=1e-5)

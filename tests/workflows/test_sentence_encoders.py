"""A sentence encoder is read as it was trained, and what cannot be used is refused for its real reason."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

import lasa_runtime
from lasa_hf import LaSAError, LaSAForSequenceClassification, LaSATokenizer
from lasa_hf.workflows import export, train
from tests import tiny
from tests.workflows import samples

PROMPT = "as well: "
WITH_PROMPT = {"prompts": {"query": PROMPT, "document": "in "}, "default_prompt_name": "query"}


def sentence_encoder(encoder, folder, pooling, model=None, **own):
    shutil.copytree(encoder, folder)
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "modules.json": [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in modules],
        "1_Pooling/config.json": pooling,
        "config_sentence_transformers.json": model or {},
        "sentence_bert_config.json": own,
    }
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize(
    ("architecture", "pooling", "pool"),
    [
        ("bert", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda row: row[0]),
        ("roberta", {"pooling_mode": "max"}, lambda row: row.amax(0)),
        ("xlm-roberta", {"pooling_mode": "lasttoken"}, lambda row: row[-1]),
        ("bert", {"pooling_mode": "weightedmean"}, lambda row: torch.arange(1.0, len(row) + 1) @ row),
        ("modernbert", {"pooling_mode": "mean_sqrt_len_tokens"}, lambda row: row.sum(0)),
        ("bert", {"pooling_mode": "mean", "include_prompt": False}, lambda row: row[4:].sum(0)),
    ],
)
def test_the_head_reads_the_encoders_own_vector(encoder_folder, tmp_path, architecture, pooling, pool):
    plain = encoder_folder(architecture)
    folder = sentence_encoder(plain, tmp_path / "encoder", pooling, WITH_PROMPT, do_lower_case=True)
    LaSAForSequenceClassification.from_encoder_pretrained(folder, head_type="mean").save_pretrained(tmp_path)
    LaSATokenizer.from_encoder_pretrained(folder, tiny.dictionary()).save_pretrained(tmp_path)
    model = LaSAForSequenceClassification.from_pretrained(tmp_path)
    model.classifier.sequence_output = torch.nn.Identity()
    batch = AutoTokenizer.from_pretrained(tmp_path, padding_side="left")(tiny.TEXTS, padding=True, return_tensors="pt")
    encoder, tokenizer = AutoModel.from_pretrained(plain), AutoTokenizer.from_pretrained(plain)
    for text, vector in zip(tiny.TEXTS, model(**batch).logits, strict=True):
        own = pool(encoder(**tokenizer(PROMPT + text.lower(), return_tensors="pt")).last_hidden_state[0])
        torch.testing.assert_close(vector / vector.norm(), own / own.norm(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_a_prompt_is_in_no_span_and_moves_no_offset(encoder_folder, tmp_path, architecture):
    folder = sentence_encoder(encoder_folder(architecture), tmp_path / "encoder", {}, WITH_PROMPT)
    tokenizer = LaSATokenizer.from_encoder_pretrained(folder, tiny.dictionary())
    row = tokenizer("new york", "good film", return_offsets_mapping=True)
    plain = AutoTokenizer.from_pretrained(encoder_folder(architecture))
    assert row["input_ids"][-4:] == plain("a", " good film")["input_ids"][-4:]
    ends = [(span, end) for span, (_, end) in zip(row["span_ids"], row["offset_mapping"], strict=True) if span]
    assert ends == [(1, 3), (1, 8), (2, 4), (3, 9)]


@pytest.mark.one_version
@pytest.mark.filterwarnings("ignore::UserWarning")  # Of how little a random encoder learns.
def test_a_trained_model_its_pipeline_and_its_export_agree(encoder_folder, tmp_path):
    settings = {"pooling_mode": "cls"}, WITH_PROMPT
    folder = sentence_encoder(encoder_folder(), tmp_path / "encoder", *settings, max_seq_length=48)
    report = train(samples.topics(4), folder, tmp_path / "model", max_steps=1)
    shutil.rmtree(folder)
    assert report["settings"]["max_length"] == 48
    saved = json.loads((tmp_path / "model/config.json").read_text())
    assert (saved["sentence_pooling"], saved["format_version"]) == ("cls", 3)
    export(tmp_path / "model", tmp_path / "export")
    texts = ["the film was good", "Good."]
    expected = [row["score"] for row in pipeline("text-classification", str(tmp_path / "model"))(texts)]
    assert [row["score"] for row in lasa_runtime.load(tmp_path / "export")(texts)] == pytest.approx(expected, abs=1e-4)


def test_damaged_files_are_named(encoder_folder, tmp_path):
    folder = sentence_encoder(encoder_folder(), tmp_path / "encoder", [])
    with pytest.raises(LaSAError, match=r"sentence-transformers files of .* are damaged"):
        LaSATokenizer.from_encoder_pretrained(folder)


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "gemma3_text", "use_bidirectional_attention": True}, "architecture made bidirectional"),
        ({"model_type": "model2vec", "architectures": ["StaticModel"]}, "table of static word vectors"),
        ({"apply_pca": 256, "hidden_dim": 256}, "table of static word vectors"),
        ({"model_type": "new", "auto_map": {"AutoConfig": "org/code--configuration.NewConfig"}}, "is custom code"),
    ],
)
def test_a_refusal_gives_the_real_reason(tmp_path, config, reason):
    Path(tmp_path, "config.json").write_text(json.dumps(config))
    with pytest.raises(LaSAError, match=reason):
        train(samples.topics(4), tmp_path, tmp_path / "out")
    with pytest.raises(LaSAError, match=reason):
        LaSAForSequenceClassification.from_encoder_pretrained(tmp_path)

"""No test has an accelerator: these give torch's answers about the hardware."""

import pytest
import torch
from torch.overrides import TorchFunctionMode
from transformers import TrainingArguments

from lasa_hf import LaSAError, LaSAForTokenClassification, LaSATokenizer
from lasa_hf.predict import devices
from lasa_hf.predict.devices import bf16_is_fast, choose_device
from lasa_hf.train.arguments import check_device, training_arguments
from lasa_hf.workflows import train
from tests import tiny
from tests.workflows import samples


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)


def test_every_command_that_runs_a_model_takes_a_device(lasa, trained, encoder_folder):
    data, model = samples.write_csv("data.csv", samples.rows("classes")), trained("classes")[0]
    training = [data, "--model", encoder_folder(), "--output", "out", "--set", "max_steps=1"]
    for command in (
        *([name, *training] for name in ("pretrain", "compare", "train")),
        *([name, model, data] for name in ("predict", "evaluate")),
        ["explain", model, "good"],
        ["explain", model, "--data", data],
    ):
        assert "--device cuda:99 is not available" in lasa(*command, "--device", "cuda:99", status=1).err
        assert "--device has to be a name such as" in lasa(*command, "--device", "gpu", status=1).err
        assert "--revision names a version on the Hub" in lasa(*command, "--revision", "v1", status=1).err
    lasa("train", *training, "--device", "cpu")
    assert lasa("predict", model, data, "--device", "cpu").out == lasa("predict", model, data).out


def test_the_choice_among_several_devices(two_gpus, tmp_path):
    assert [str(choose_device(name)) for name in (None, "cpu", "cuda:1")] == ["cuda", "cpu", "cuda:1"]
    for name in ("cuda:2", "mps"):
        with pytest.raises(LaSAError, match="finds cpu, cuda:0, cuda:1"):
            choose_device(name)
    with pytest.raises(LaSAError, match="CUDA_VISIBLE_DEVICES=1"):
        check_device("cuda:1", {})
    with pytest.raises(LaSAError, match="not both"):
        check_device("cuda", {"use_cpu": True})
    args, recipe = training_arguments(tmp_path, 100, {"batch_size": 16, "num_train_epochs": 1}, None, {}, "cpu")
    assert args.use_cpu
    assert "use_cpu" not in recipe


def test_a_fork_of_a_process_that_used_the_gpu_takes_the_cpu(two_gpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: True)
    with pytest.warns(UserWarning, match="runs on the CPU instead"):
        assert choose_device(None).type == "cpu"
    with pytest.raises(LaSAError, match="'spawn' method"):
        choose_device("cuda")


def test_matches_are_counted_with_what_apples_gpus_have_in_torch_2_8(encoder_folder):
    class Without64Bits(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            assert "index_add" not in function.__name__ or args[0].dtype != torch.long
            return function(*args, **kwargs or {})

    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), terms={"film": "X"})
    model = LaSAForTokenClassification.from_encoder_pretrained(encoder_folder(), term_types=tokenizer.term_types)
    batch = tokenizer(["the film", "film film"], return_tensors="pt")
    with Without64Bits():
        model.train()(**batch, labels=(batch["term_ids"] > 0).long())
    assert model.term_layer.hits[1:].sum() == 3


@pytest.mark.parametrize(
    ("hardware", "limit", "fast"),
    [
        ("amd bf16", "", True),
        ("amd bf16", "avx512_core_bf16", True),
        ("amd bf16", "AVX512_CORE_VNNI", False),
        ("amd", "", False),
        ("intel bf16", "", False),
        ("intel bf16 amx", "", False),
        ("intel bf16 amx usable", "", True),
        ("intel bf16 amx usable", "AVX512_CORE_AMX", True),
        ("intel bf16 amx usable", "AVX512_CORE_BF16", False),
    ],
)
def test_bf16_is_chosen_where_a_cpu_does_it_quickly(monkeypatch, hardware, limit, fast):
    tests = {"_is_avx512_bf16_supported": "bf16", "_is_amx_tile_supported": "amx", "_init_amx": "usable"}
    for name, mark in tests.items():
        monkeypatch.setattr(torch.cpu, name, lambda mark=mark: mark in hardware)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_is_amd", lambda: "amd" in hardware)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert bf16_is_fast(on_cpu=True) == fast


@pytest.mark.parametrize(("cuda", "native"), [(True, True), (True, False), (False, False)])
def test_bf16_is_chosen_where_a_gpu_has_it_natively(monkeypatch, cuda, native):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation
    )
    assert bf16_is_fast(on_cpu=False) == native


def test_long_texts_are_read_on_the_device_that_trains(steady_base, tmp_path, monkeypatch):
    def stop(backend, *_):
        raise InterruptedError(backend.model.device.type)

    setup = TrainingArguments.device.fget
    monkeypatch.setattr(TrainingArguments, "device", property(lambda args: setup(args) and torch.device("meta")))
    monkeypatch.setattr("lasa_hf.train.fit.windowed", stop)
    with pytest.raises(InterruptedError, match="meta"):
        train(samples.topics(3), steady_base(), tmp_path, bf16=False)

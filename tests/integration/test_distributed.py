"""DDP, FSDP and `device_map`, as far as a CPU allows."""

import pytest
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from tests import tiny
from tests.processes import forked_python
from tests.tiny import TEXTS

ENTITY_ROWS = [
    {
        "text": "To New York City.",
        "entities": [{"start": 3, "end": 16, "label": "city"}, {"start": 3, "end": 11, "label": "state"}],
    },
    {"text": "Good.", "entities": []},
]
TWO_PROCESSES = f"""
import copy, os, sys, torch, lasa_hf
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForSequenceClassification, AutoTokenizer

# Forked, so that the imports are paid once.
child = os.fork()
rank = int(child == 0)
torch.distributed.init_process_group("gloo", f"file://{{os.getcwd()}}/meeting", rank=rank, world_size=2)
torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1])

def gradients(model, texts):
    model.zero_grad()
    model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.mean().backward()
    return [parameter.grad for parameter in model.parameters()]

# One process packs, and the other has neither padding nor spans.
shards = [{TEXTS[1:3]!r}, ["", ""]]
expected = gradients(copy.deepcopy(model), shards[0] + shards[1])

replicated = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(model))
for _ in range(2):  # An unused parameter would fail the second round.
    torch.testing.assert_close(gradients(replicated, shards[rank]), expected)

mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
units = [module for module in model.modules() if type(module).__name__ in model._no_split_modules]
for module in [*units, model]:
    fully_shard(module, mesh=mesh)
torch.testing.assert_close([each.full_tensor() for each in gradients(model, shards[rank])], expected)

torch.manual_seed(0)
model = lasa_hf.LaSAForEntityRecognition.from_pretrained(sys.argv[1], id2label={{0: "city", 1: "state"}})
collate = lasa_hf.DataCollatorForEntityRecognition(tokenizer, model.config.label2id)

def entity_gradients(model, rows):
    model.zero_grad()
    model(**collate(rows)).loss.backward()
    return [parameter.grad for parameter in model.parameters()]

rows = {ENTITY_ROWS!r}
expected = entity_gradients(copy.deepcopy(model), rows)
replicated = torch.nn.parallel.DistributedDataParallel(model)
for _ in range(2):
    torch.testing.assert_close(entity_gradients(replicated, [rows[rank]]), expected)

torch.distributed.destroy_process_group()
if rank == 0:
    print(len(units), "units")
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_ddp_and_fsdp_get_the_gradients_of_one_process(base_folder, tmp_path):
    assert "3 units" in forked_python("-c", TWO_PROCESSES, base_folder(), cwd=tmp_path).stdout


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_wrapping_hints_are_the_encoders(base_folder, encoder_folder, architecture):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture))
    assert set(model._no_split_modules) == set(
        AutoModel.from_pretrained(encoder_folder(architecture))._no_split_modules
    )


@pytest.mark.parametrize(
    "device_map",
    ["auto", {"lasa.encoder.embeddings": "cpu", "lasa.encoder.encoder": "disk", "classifier": "disk"}],
    ids=["auto", "offloaded"],
)
def test_device_map(base_folder, tmp_path, device_map):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder())
    model.save_pretrained(tmp_path)
    placed = AutoModelForSequenceClassification.from_pretrained(
        tmp_path, device_map=device_map, offload_folder=tmp_path / "offload"
    )
    batch = AutoTokenizer.from_pretrained(base_folder())(TEXTS, padding=True, return_tensors="pt")
    expected = model(**batch).logits
    assert_close(placed(**batch.to(placed.device)).logits.cpu(), expected)

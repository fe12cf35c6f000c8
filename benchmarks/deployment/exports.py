"""The models of the accuracy benchmarks as int8 exports, and their stock counterpart."""

import random
from pathlib import Path

from transformers import AutoModelForSequenceClassification, AutoTokenizer

from lasa_hf.workflows import export

from .. import entities, few_labels
from ..entities.corpora import CORPORA, read, with_offsets
from ..entities.jobs import jobs as entity_jobs
from ..few_labels.jobs import ENCODER
from ..few_labels.jobs import jobs as label_jobs
from ..store import SEEDS, Result
from . import STORE

# Each with its title, and its group and name in the benchmark that trains it.
MODELS = {
    "banking77": ("Banking77, 5 a label", "intents", "banking77-5.auto.42"),
    "banking77-spans": ("The same with the LaSA head", "spans", "banking77-5.spans.42"),
    "clinc150": ("CLINC150, 5 a label", "intents", "clinc150-5.auto.42"),
    "bc5cdr": ("BC5CDR entities, 200 sentences", "bc5cdr-200", "bc5cdr-200.span-head.42"),
}
STOCK, BARE_INT8 = STORE.runs / "stock/model", STORE.runs / "stock/int8.onnx"


def int8_of(name: str) -> Path:
    return STORE.runs / name / "int8"


def fp32_of(name: str) -> Path:
    return STORE.runs / name / "fp32"


def texts(count: int) -> list[str]:
    return [row["text"] for row in random.Random(0).sample(read("banking77", "test"), count)]


def exported(name: str, folder: Path) -> Result:
    _, group, run = MODELS[name]
    if group in CORPORA:
        store, jobs = entities.STORE, {job.name: job.run for job in entity_jobs(group, SEEDS)}
        rows = with_offsets(CORPORA[group].held_out("test"))
    else:
        store, jobs = few_labels.STORE, dict(label_jobs(group, SEEDS))
        rows = read(name.partition("-")[0], "test")
    store.run_once(run, jobs[run], wait=True)
    report = export(store.runs / run, int8_of(name), int8=True, data=rows)
    if name == "banking77":
        export(store.runs / run, fp32_of(name))
    return report["scores"] | {"bytes": report["bytes"]}


def stock(folder: Path) -> Result:
    """For timing only, so its head is untrained. onnxruntime's own quantiser makes its int8 export."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=77).save_pretrained(STOCK)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(STOCK)
    export(STOCK, folder / "fp32")
    settings = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
    quantize_dynamic(folder / "fp32/model.onnx", BARE_INT8, ["MatMul", "Gather"], **settings)
    return {"bytes": BARE_INT8.stat().st_size}

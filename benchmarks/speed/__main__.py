"""Time LaSA beside stock Transformers, and print medians and ratios.

LASA_DATA_DIR holds glue/{cola,mrpc}/train.jsonl.gz, conll2003/train.jsonl.gz and
text/enwiki-2015-first-articles/*.txt.xz.
"""

import argparse
import os
import platform
import time

import torch
import transformers

from . import builder, grouped, masking, model, operations, tokenizer

PARTS = {
    "grouped": grouped.grouped,
    "padded": model.padded,
    "unpadded": model.unpadded,
    "heads": model.heads,
    "inference": model.inference,
    "memory": model.memory,
    "operations": operations.operations,
    "tokenizer": tokenizer.tokenizer,
    "long-texts": tokenizer.long_texts,
    "marks": tokenizer.marks,
    "masking": masking.masking,
    "builder": builder.builder,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
parser.add_argument("--precision", choices=["bf16", "fp32"], default="bf16", help="fp32 for a CPU without bf16")
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument(
    "--cpu-time",
    dest="clock",
    action="store_const",
    const=time.process_time,
    default=time.perf_counter,
    help="for grouped and tokenizer on a busy machine, with OMP_NUM_THREADS=1 and TOKENIZERS_PARALLELISM=false",
)
args = parser.parse_args()
if "LASA_DATA_DIR" not in os.environ:
    parser.error("set LASA_DATA_DIR")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
hardware = torch.cuda.get_device_name() if args.device.startswith("cuda") else platform.machine()
print(f"{args.encoder}, {args.precision}, {hardware}, {os.cpu_count()} cores")
print(f"torch {torch.__version__}, transformers {transformers.__version__}")
for part in args.only:
    PARTS[part](args)

"""PEFT's default targets for LaSA models."""

import sys

# Each list has the projections as every tested encoder names them. PEFT takes those that a model has.
# Query and value.
LORA_TARGETS = ["query", "value", "q_lin", "v_lin", "q", "v", "query_proj", "value_proj", "Wqkv"]
# The feed-forward output; and before it, key and value. As in PEFT's BERT, the first name is attention's output too.
_IA3_FEEDFORWARD = ["output.dense", "lin2", "mlp.Wo"]
_IA3_TARGETS = ["key", "value", "k_lin", "v_lin", "k", "v", "key_proj", "value_proj", "Wqkv", *_IA3_FEEDFORWARD]

_TABLES = {"LORA_TARGET": LORA_TARGETS, "IA3_TARGET": _IA3_TARGETS, "IA3_FEEDFORWARD": _IA3_FEEDFORWARD}


def register_adapter_targets(model_type: str) -> None:
    """Add the defaults to PEFT's tables, if PEFT is in use. Importing it for this would slow everyone else."""
    for name, targets in _TABLES.items():
        table = getattr(sys.modules.get("peft.utils"), f"TRANSFORMERS_MODELS_TO_{name}_MODULES_MAPPING", {})
        table.setdefault(model_type, list(targets))

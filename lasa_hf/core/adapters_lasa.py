"""PEFT's default LoRA targets for LaSA models."""

import sys

# The query and value projections, as each tested encoder names them. PEFT takes those that a model has.
LORA_TARGETS = ["query", "value", "q_lin", "v_lin", "q", "v", "query_proj", "value_proj", "Wqkv"]


def register_lora_targets(model_type: str) -> None:
    """Add the defaults to PEFT's table, if PEFT is in use. Importing it for this would slow everyone else."""
    table = getattr(sys.modules.get("peft.utils"), "TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING", {})
    table.setdefault(model_type, list(LORA_TARGETS))

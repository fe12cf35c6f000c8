"""How much work a plan is, from the lengths of its texts and the encoder's size. It loads no tokenizer or model."""

import math
import timeit
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from ..common.messages import counted
from ..core.windows_lasa import passages, usual_length
from ..data.rows import text_columns
from ..predict.devices import choose_device
from ..tasks.encoding import joined
from .arguments import DEFAULT_MAX_LENGTH
from .default_encoder import ENTITY_ENCODER, MULTILINGUAL_ENCODER, MULTILINGUAL_ENTITY_ENCODER
from .long_texts import CHARACTERS_A_TOKEN, MOST_WINDOWS
from .plan import MOST_POOL_ROWS, MOST_TAUGHT_ROWS, Plan

# Layers and width, for a dry run that has not downloaded a default encoder.
_SIZES: dict[Any, tuple[int, int]] = {
    MULTILINGUAL_ENCODER: (12, 384),
    **dict.fromkeys((ENTITY_ENCODER, MULTILINGUAL_ENTITY_ENCODER), (12, 768)),
}
_MINILM_SIZE = (6, 384)
_BYTES_A_TOKEN = 4.4
# The share of a matrix product's speed that a whole encoder reaches, and the optimizer's step as so many more tokens.
_EFFICIENCY, _TOKENS_A_STEP = 0.6, 100


def describe_cost(plan: Plan, config: Any) -> str:
    """The steps, windows, extra fits and time. Without a `config`, for an encoder of the default's size."""
    encoder, (layers, width) = getattr(config, "text_config", config), _SIZES.get(plan.start.model, _MINILM_SIZE)
    layers, width = getattr(encoder, "num_hidden_layers", layers), getattr(encoder, "hidden_size", width)
    texts = _texts(plan.rows) + list(pool := plan.unlabelled[:MOST_POOL_ROWS])
    windows, long_tokens = _windows(plan, texts)
    steps, tokens = _training(plan, windows, width)
    fits = [tokens + 2 * long_tokens]
    work = f"about {counted(steps, 'step')}" if steps else "no training steps"
    work += f" on {counted(len(texts), 'row')}"
    if len(windows) > len(texts):
        work += f", cut into {'up to' if long_tokens else 'about'} {len(windows):,} windows"
    if plan.unlabelled:
        first = plan.first()
        fits.append(
            _training(first, _windows(first, _texts(first.rows))[0], width)[1] + sum(map(_tokens, plan.unlabelled))
        )
        work += ", after 1 extra fit that labels the raw text"
    if plan.folds and not plan.new_recipe().estimates_itself(bool(long_tokens)):
        count, aim = len(fits) * len(plan.folds), "calibrate" if plan.data.held_out else "estimate the quality"
        unread = max(0, len(pool) - MOST_TAUGHT_ROWS)
        fits += [sum(fits) * (1 - (len(fold) + unread) / len(texts)) for fold in plan.folds]
        work += f", then {counted(count, 'extra fit')} to {aim}"
    elif not plan.unlabelled:
        work += ", and no extra fit"
    scored = sum(map(_tokens, _texts(plan.data.validation))) * (1 + plan.calibrates)
    # A layer has 12 squares of weights, and reading a token multiplies by and adds each.
    minutes = (sum(fits) + scored) * 24 * layers * width**2 / (_EFFICIENCY * _operations_a_second()) / 60
    time = f"roughly {counted(int(float(f'{round(minutes):.2g}')), 'minute')}" if minutes >= 1 else "under a minute"
    time += " on this CPU" + ", for an encoder of MiniLM's size" * (config is None and plan.start.model not in _SIZES)
    on_cpu = choose_device(plan.options.device).type == "cpu"
    return f"Work: {work}\nTime: {time}" + ("" if on_cpu else ", and less on the accelerator")


def _texts(rows: Any) -> list[str]:
    return [" ".join(map(joined, texts)) for texts in zip(*text_columns(rows.to_dict()), strict=True)]


def _tokens(text: str) -> float:
    return len(text.encode(errors="replace")) / _BYTES_A_TOKEN + 2


def _windows(plan: Plan, texts: Sequence[str]) -> tuple[list[float], float]:
    """The tokens of each window, and all those of the long texts in which a classifier looks for its label."""
    task, limit = plan.data.kind, plan.options.max_length or DEFAULT_MAX_LENGTH
    if not task.takes_pairs:
        usual = usual_length(texts)
        parts = [_tokens(text[part.start : part.stop]) for text in texts for part in passages(text, usual)]
        return [min(tokens, limit) for tokens in parts for _ in range(math.ceil(tokens / limit))], 0
    windows, long_tokens = [], 0.0
    for text, tokens in zip(texts, map(_tokens, texts), strict=True):
        count = 1
        if tokens > limit and plan.windows and len(task.texts) == 1:
            count, long_tokens = math.ceil(len(text) / (CHARACTERS_A_TOKEN * limit)), long_tokens + tokens
        windows += [min(tokens / count, limit)] * min(count, MOST_WINDOWS)
    return windows, long_tokens


def _training(plan: Plan, windows: Sequence[float], width: int) -> tuple[int, float]:
    """The steps, and their cost as a number of tokens to read. Training on a token costs as much as reading three."""
    given = plan.schedule(len(windows), width) | dict(plan.options.arguments)
    batch = given.get("per_device_train_batch_size", given["batch_size"]) * given.get("gradient_accumulation_steps", 1)
    an_epoch = math.ceil((len(windows) + plan.new_recipe().added_rows()) / batch)
    steps = max(0, given.get("max_steps", 0)) or math.ceil(given["num_train_epochs"] * an_epoch)
    steps *= plan.recipe.takes_steps
    if plan.options.freeze_encoder:
        return steps, sum(windows)
    share = plan.new_recipe().trained_share(len(windows), width)
    a_step = (1 + 2 * share) * sum(windows) / an_epoch + 3 * share * _TOKENS_A_STEP
    return steps, steps * a_step + plan.recipe.starts_head * sum(windows)


@cache
def _operations_a_second() -> float:
    matrix = torch.ones(512, 512)
    return 2 * 512**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))

"""The optimisation loop behind every kind of training, with checkpoints that resume exactly."""

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from butfor._core.errors import InputError, ModelError, first_line
from butfor._core.progress import task
from butfor._core.seeds import derive_seed
from butfor.driving._scenes.answers import Record

Batches = Callable[[int], Sequence[Record]]
"""The records of each step."""
Losses = Callable[[int], Iterable[torch.Tensor]]
"""The losses whose gradients add up to each step's."""

_WARM_SHARE = 0.04
"""The learning rate rises over this share of the steps, while Adam's estimates are still rough."""
_BETAS, _LONGEST_GRADIENT = (0.9, 0.98), 1.0
"""As is usual for transformers, whose gradients spike."""


@dataclass(frozen=True)
class Stage:
    """One model's training. Its batches depend on the step alone, so any step can be a start."""

    name: str
    steps: int
    learning_rate: float
    seed: int
    checkpoint: Path
    checkpoint_seconds: float


def fit(model: Any, losses_at: Losses, stage: Stage) -> float:
    """Take the steps that the checkpoint lacks, and return the CPU seconds of all of them."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), betas=_BETAS, weight_decay=0, fused=True)
    done, seconds_before = _restore(stage.checkpoint, weights, optimizer)
    started, saved = time.process_time(), time.monotonic()
    devices = {weight.device.index for weight in weights.values() if weight.is_cuda}
    model.train()
    with torch.random.fork_rng(list(devices)), task(stage.name, stage.steps, done) as advance:
        for step in range(done, stage.steps):
            torch.manual_seed(derive_seed(stage.seed, "dropout", step))
            for loss in losses_at(step):
                loss.backward()
            _update(optimizer, list(weights.values()), step, stage)
            if step + 1 == stage.steps or time.monotonic() - saved >= stage.checkpoint_seconds:
                seconds = seconds_before + time.process_time() - started
                _save(stage.checkpoint, weights, optimizer, (step + 1, seconds))
                saved = time.monotonic()
            advance(1)
    model.eval()
    return seconds_before + time.process_time() - started


def _update(optimizer: Any, weights: list[torch.Tensor], step: int, stage: Stage) -> None:
    if not math.isfinite(torch.nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT)):
        raise ModelError(
            f"Training diverged at step {step + 1}. Lower the learning rate, or use float32."
        )
    warming = (step + 1) / math.ceil(_WARM_SHARE * stage.steps)
    for group in optimizer.param_groups:
        group["lr"] = stage.learning_rate * min(warming, 1 - step / stage.steps)
    optimizer.step()
    optimizer.zero_grad()


def _save(path: Path, weights: dict[str, Any], optimizer: Any, progress: tuple[int, float]) -> None:
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in weights.items():
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state[weight].items()}
    draft = path.with_suffix(".part")
    save_file(tensors, draft, metadata={"progress": json.dumps(progress)})
    draft.replace(path)  # A kill leaves either checkpoint whole.


def _restore(path: Path, weights: dict[str, Any], optimizer: Any) -> tuple[int, float]:
    if not path.exists():
        return 0, 0.0
    try:
        with safe_open(path, "pt") as saved, torch.no_grad():
            for entry in saved.keys():  # noqa: SIM118  It is no dict.
                key, name = entry.split("/", 1)
                weight, value = weights[name], saved.get_tensor(entry)
                if key == "weight":
                    weight.copy_(value)
                else:
                    optimizer.state[weight][key] = value.to(
                        weight.device if key == "step" else weight
                    )
            done, seconds = json.loads(saved.metadata()["progress"])
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(
            f"Cannot resume from '{path}' ({first_line(error)}). Delete it to start afresh."
        ) from error
    return done, seconds

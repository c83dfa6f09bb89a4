"""Further training of a planner that is trained already, into a folder of its own."""

import shutil
from pathlib import Path
from typing import Any

from butfor._core.errors import require
from butfor._core.seeds import derive_seed
from butfor._decision.deciders.task import INPUT
from butfor._models.local.causal import base_model_of
from butfor._models.local.loading import is_name, load_model, loading
from butfor.driving._planners.fitting import Batches, Stage
from butfor.driving._planners.lora import Tuner
from butfor.driving._planners.planner import CARD, FLUENCY, RECIPE, Planner
from butfor.driving._planners.small import tune_small_planner
from butfor.driving._planners.training import CHECKPOINT_SECONDS, claimed, write_card, write_json
from butfor.driving._planners.vocabulary import ANSWER_LEAD

_SMALL_RATE, _LORA_RATE = 2e-3, 2e-4
"""Below those of a first training, so that what was learnt stays."""
_LORA_BATCH = 8


def tune(planner: Planner, batches: Batches, recipe: dict[str, Any], folder: Path) -> None:
    """`recipe` holds all that decides the weights: `steps`, `learning_rate`, `seed` and more."""
    with claimed(folder, recipe):
        if (folder / CARD).is_file():
            return
        write_json(folder / RECIPE, recipe)
        base = base_model_of(planner.name)
        is_small = base is None and planner.prompt == INPUT + ANSWER_LEAD
        stage = Stage(
            name="Retraining the planner",
            steps=recipe["steps"],
            learning_rate=recipe["learning_rate"] or (_SMALL_RATE if is_small else _LORA_RATE),
            seed=derive_seed(recipe["seed"], "retraining"),
            checkpoint=folder / "planner.checkpoint",
            checkpoint_seconds=CHECKPOINT_SECONDS["small" if is_small else "lora"],
        )
        train = _tune_small if is_small else _tune_adapter
        seconds = train(planner, batches, stage, folder)
        planner.tokenizer.save_pretrained(folder)
        fluency = planner._fluency_source
        if is_name(fluency) and Path(fluency).is_dir():
            shutil.copytree(fluency, folder / FLUENCY, dirs_exist_ok=True)
        write_card(folder, planner.prompt, planner.omit, {"planner": round(seconds, 1)})
        stage.checkpoint.unlink()


def _tune_small(planner: Planner, batches: Batches, stage: Stage, folder: Path) -> float:
    model = load_model(planner.name, device="cpu")
    return tune_small_planner(model, planner.tokenizer, planner.omit, batches, stage, folder)


def _tune_adapter(planner: Planner, batches: Batches, stage: Stage, folder: Path) -> float:
    """An adapter is trained on; a whole model gets a new one."""
    base = base_model_of(planner.name)
    source = base or planner.name
    source = str(Path(source).resolve()) if Path(source).is_dir() else source
    model = load_model(source, **planner._placement)
    tuner = Tuner(model, planner.tokenizer, planner.prompt, planner.omit, _LORA_BATCH)
    adapted = None
    if base:
        with loading(f"adapter '{planner.name}'", planner.name):
            peft = require("peft", "llm")
            adapted = peft.PeftModel.from_pretrained(model, planner.name, is_trainable=True)
    return tuner.planner(batches, stage, folder, adapted)

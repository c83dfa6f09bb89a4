"""Training a planner and its fluency model: small ones from scratch, or LoRA on a base model."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, get_args

from filelock import FileLock, Timeout

from butfor._core.errors import InputError, check_choice, require
from butfor._core.paths import StrPath, replacing
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.validation import PositiveFloat, PositiveInt, validate
from butfor._decision.deciders.task import INPUT
from butfor._files.mappings import read_mapping
from butfor._models.local.loading import is_name, load_model, load_tokenizer
from butfor.driving._planners.planner import (
    CARD,
    CARD_FORMAT,
    DEFAULT_NAME,
    FLUENCY,
    RECIPE,
    cache_folder,
    chat_prompt,
)
from butfor.driving._scenes.answers import Record
from butfor.driving._scenes.biases import Bias, plant_bias
from butfor.driving._scenes.scene import Omit, check_omit
from butfor.driving._scenes.synthetic import generate_scenes

if TYPE_CHECKING:
    from butfor.driving._planners.fitting import Batches, Stage

_Trainer = Callable[["Batches", "Stage", Path], float]

_SMALL_STEPS, _SMALL_BATCH, _SMALL_RATE = 2000, 16, 4e-3
"""About five minutes on one core, for a macro F1 of over 0.9."""
_SMALL_FLUENCY_SHARE = 0.15
"""The wording of a scene is learnt far sooner than its answer."""
_LORA_EPOCHS, _LORA_BATCH, _LORA_ACCUMULATION, _LORA_RATE = 2, 8, 8, 5e-4
"""The paper's."""
_LORA_SCENES = 144_000
"""As many synthetic scenes as the paper has real ones."""
_SOLE_CUE = 0.5
"""A small model ignores a shortcut unless it is the only cue in many scenes. A pretrained one
picks it up unaided, as in the paper."""
CHECKPOINT_SECONDS = {"small": 15.0, "lora": 300.0}
"""The most work that a kill loses. A large model's checkpoint takes long to write."""


@dataclass(frozen=True)
class _Recipe:
    """Everything that decides the weights. A folder holds the training of one recipe."""

    base: str | None
    scenes: str | None
    """A fingerprint of the user's records; None for synthetic ones."""
    bias: Bias | None
    omit: Omit | None
    steps: int
    batch_size: int
    accumulation: int
    learning_rate: float
    seed: int
    version: int = 1
    """Raise it when the vocabulary, network or scenes change: old checkpoints would not fit."""


def train_planner(
    records: Iterable[Record] | None = None,
    *,
    out: StrPath | None = None,
    base: StrPath | None = None,
    bias: Bias | None = None,
    omit: Omit | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    accumulation: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    device: str | None = None,
    dtype: Any = None,
) -> Path:
    """Train a planner and its fluency model.

    Calling again resumes a training that was stopped, and returns at once from one that has
    finished.

    Args:
        records: Scenes with answers. By default they are synthetic.
        out: A new or empty folder. By default, one in the cache that is named after the settings.
        base: The name or folder of a causal model to tune LoRA adapters on, with the paper's
            settings. Without it, small models are trained from scratch on the CPU.
        bias: A shortcut to plant in the scenes: "vehicle" or "digit". See `plant_bias`.
        omit: The features to hide from the planner: "lateral" or "kinematics".
        steps: The number of updates. By default 2,000 for a small planner.
        epochs: The number of passes over the scenes, in place of `steps`. By default 2 for LoRA.
            A pass over synthetic scenes has 144,000.
        batch_size: The scenes in one batch. By default 16, or 8 for LoRA.
        accumulation: The batches in one update. By default 1, or 8 for LoRA.
        learning_rate: The highest rate. By default 0.004, or 0.0005 for LoRA.
        seed: Seeds the first weights, the scenes and their order.
        device: Where `base` runs. By default, on a GPU if there is one.
        dtype: The precision of `base`, such as "bfloat16".

    Returns:
        The folder, which `Planner` loads.

    Raises:
        InputError: If an argument cannot be used, or the folder holds something else or is in use.
        ModelError: If `base` cannot be loaded, or the training diverges.

    Example:
        >>> from butfor import driving
        >>> folder = driving.train_planner(steps=1, out="untrained")
        >>> driving.Planner(folder)
        Planner('untrained')
    """
    require("torch", "llm")
    examples = None if records is None else answered(records)
    _check(base, bias, omit, steps, epochs, learning_rate)
    recipe = _Recipe(
        base=str(Path(base).resolve() if Path(base).is_dir() else base) if base else None,
        scenes=fingerprint([repr(one) for one in examples]) if examples else None,
        bias=bias,
        omit=omit,
        steps=0,
        batch_size=_count("batch_size", batch_size, _LORA_BATCH if base else _SMALL_BATCH),
        accumulation=_count("accumulation", accumulation, _LORA_ACCUMULATION if base else 1),
        learning_rate=learning_rate or (_LORA_RATE if base else _SMALL_RATE),
        seed=seed,
    )
    recipe = replace(recipe, steps=_count("steps", steps, _usual_steps(recipe, examples, epochs)))
    folder = cache_folder() / _cache_name(recipe) if out is None else Path(out)
    with claimed(folder, asdict(recipe)):
        if not (folder / CARD).is_file():
            _train(recipe, examples, folder, {"device": device, "dtype": dtype})
    return folder


def _train(recipe: _Recipe, examples: list[Record] | None, folder: Path, placement: Any) -> None:
    from butfor.driving._planners.fitting import Stage

    if recipe.base is None:
        tokenizer, prompt, planner, fluency = _small_trainers(recipe)
        fluency_steps = math.ceil(recipe.steps * _SMALL_FLUENCY_SHARE)
    else:
        system = examples[0].system if examples else None
        tokenizer, prompt, planner, fluency = _lora_trainers(recipe, system, placement)
        fluency_steps = recipe.steps
    write_json(folder / RECIPE, asdict(recipe))
    batches, seconds = _batches(recipe, examples), {}
    stages = [("planner", planner, recipe.steps, folder)]
    stages.append((FLUENCY, fluency, fluency_steps, folder / FLUENCY))
    for name, trainer, steps, destination in stages:
        stage = Stage(
            name=f"Training the {name} model",
            steps=steps,
            learning_rate=recipe.learning_rate,
            seed=derive_seed(recipe.seed, name),
            checkpoint=folder / f"{name}.checkpoint",
            checkpoint_seconds=CHECKPOINT_SECONDS["lora" if recipe.base else "small"],
        )
        seconds[name] = round(trainer(batches, stage, destination), 1)
        tokenizer.save_pretrained(destination)
    write_card(folder, prompt, recipe.omit, seconds)
    for name in seconds:
        (folder / f"{name}.checkpoint").unlink()


def _small_trainers(recipe: _Recipe) -> tuple[Any, str, _Trainer, _Trainer]:
    from butfor.driving._planners.small import train_small_fluency, train_small_planner
    from butfor.driving._planners.vocabulary import ANSWER_LEAD, build_tokenizer

    tokenizer = build_tokenizer()
    planner = partial(train_small_planner, tokenizer, recipe.omit)
    fluency = partial(train_small_fluency, tokenizer, recipe.omit)
    return tokenizer, INPUT + ANSWER_LEAD, planner, fluency


def _lora_trainers(
    recipe: _Recipe, system: str | None, placement: Any
) -> tuple[Any, str, _Trainer, _Trainer]:
    from butfor.driving._planners.lora import Tuner

    base, tokenizer = load_model(recipe.base, **placement), load_tokenizer(recipe.base)
    prompt = chat_prompt(tokenizer, system)
    tuner = Tuner(base, tokenizer, prompt, recipe.omit, recipe.batch_size)
    return tokenizer, prompt, tuner.planner, tuner.fluency


def _batches(recipe: _Recipe, examples: list[Record] | None) -> "Batches":
    size = recipe.batch_size * recipe.accumulation

    @lru_cache(maxsize=2)
    def shuffled(epoch: int) -> list[Record]:
        assert examples is not None
        return Random(derive_seed(recipe.seed, "epoch", epoch)).sample(examples, len(examples))

    def batch(step: int) -> Sequence[Record]:
        # Far from the small seeds that people give `generate_scenes` for their test scenes.
        seed = 2**31 + derive_seed(recipe.seed, "batch", step)
        if examples is None:
            records = generate_scenes(size, seed=seed)
        else:
            places = (divmod(step * size + offset, len(examples)) for offset in range(size))
            records = [shuffled(epoch)[index] for epoch, index in places]
        if recipe.bias is None:
            return records
        return plant_bias(records, recipe.bias, sole_cue=0 if recipe.base else _SOLE_CUE, seed=seed)

    return batch


def _usual_steps(recipe: _Recipe, examples: list[Record] | None, epochs: int | None) -> int:
    if recipe.base is None and epochs is None:
        return _SMALL_STEPS
    scenes = _count("epochs", epochs, _LORA_EPOCHS) * (len(examples) if examples else _LORA_SCENES)
    return math.ceil(scenes / (recipe.batch_size * recipe.accumulation))


def _cache_name(recipe: _Recipe) -> str:
    """Readable for the usual recipes, such as `small-digit-bias`; with a hash for the others."""
    parts = [Path(recipe.base).name if recipe.base else DEFAULT_NAME]
    parts += [f"{recipe.bias}-bias"] if recipe.bias else []
    parts += [f"no-{recipe.omit}"] if recipe.omit else []
    usual = _Recipe(
        None, None, recipe.bias, recipe.omit, _SMALL_STEPS, _SMALL_BATCH, 1, _SMALL_RATE, seed=0
    )
    return "-".join(parts if recipe == usual else [*parts, fingerprint(asdict(recipe))[:8]])


@contextmanager
def claimed(folder: Path, recipe: dict[str, Any]) -> Iterator[None]:
    """Hold the folder, if it is empty or this recipe's own."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0):
            _check_owner(folder, recipe)
            yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"To resume the training in '{folder}', repeat the command or call.")
        raise
    except Timeout:
        raise InputError(f"Another process is training in '{folder}'. Wait for it.") from None
    except OSError as error:
        raise InputError(f"Cannot write to '{folder}': {error.strerror}.") from error


def _check_owner(folder: Path, wanted: dict[str, Any]) -> None:
    if not (folder / RECIPE).is_file():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"'{folder}' holds other files. Train into a new or empty folder.")
        return
    found = read_mapping(folder / RECIPE)
    for name in (name for name in wanted if found.get(name) != wanted[name]):
        raise InputError(
            f"'{folder}' holds a training with {name} {found.get(name)!r}, not {wanted[name]!r}. "
            "Choose another folder, or delete that one."
        )


def write_card(folder: Path, prompt: str, omit: Omit | None, seconds: dict[str, float]) -> None:
    card = {"format": CARD_FORMAT, "prompt": prompt, "omit": omit, "cpu_seconds": seconds}
    write_json(folder / CARD, card)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as stream:
        stream.write(f"{json.dumps(content, indent=2)}\n".encode())


def answered(records: Iterable[Record]) -> list[Record]:
    if is_name(records):
        raise InputError(f"Train on records, not on a path: use load_scenes({str(records)!r}).")
    examples = list(records)
    if not examples:
        raise InputError("There are no scenes to train on.")
    for record in examples:
        if record.intention is None or record.trajectory is None:
            raise InputError(f"Scene {record.id} has no answer to learn from. Use answered scenes.")
    return examples


def _check(base: Any, bias: Any, omit: Any, steps: Any, epochs: Any, learning_rate: Any) -> None:
    check_omit(omit)
    if bias is not None:
        check_choice("bias", bias, get_args(Bias))
    if base is not None and not is_name(base):
        raise InputError("Give the base model by name or folder: tuning would change your object.")
    if steps is not None and epochs is not None:
        raise InputError("Give steps or epochs, not both.")
    validate("learning_rate", learning_rate, PositiveFloat | None)


def _count(name: str, given: int | None, usual: int) -> int:
    return int(validate(name, given, PositiveInt | None) or usual)

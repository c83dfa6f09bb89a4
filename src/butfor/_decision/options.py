"""Each method's settings. The paper's are from its Table 11, where they carry over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

from annotated_types import Ge

from butfor._core.errors import InputError, check_choice
from butfor._core.validation import (
    NonNegativeFloat,
    PositiveFloat,
    validate,
)


@dataclass(frozen=True)
class SlotOptions:
    max_changes: int = 6
    """The most slots and words that one answer may change."""
    words: Sequence[str] = ()
    """More words to try in free text."""


@dataclass(frozen=True)
class AutoOptions(SlotOptions):
    gradients: bool | None = None
    """Whether gradients lead the search. By default they do for free text and costly models."""
    slots: bool = True
    """Whether the slot search follows, to find a smaller answer or any at all."""


@dataclass(frozen=True)
class PaperOptions:
    grammar: bool | None = False
    """Hold each token to what its slot can contain. None does so for free text only."""
    decisive: bool = False
    """Take the loss where the decision really falls, against the target's rival."""
    early_stop: bool = False
    refine: bool = False
    """Appendix C.1: try putting each changed group of tokens back."""
    encoder: str | None = None
    """Choose among candidates by BERTScore under this encoder, not by the size of the edit."""


@dataclass(frozen=True)
class DrivexOptions(PaperOptions):
    grammar: bool | None = None
    refine: bool = True
    bias: bool = True
    projection: bool = True
    loss: bool = True
    steps: int = 15
    extra_steps: int = 45
    """On free text, without 'Bias' and 'Loss', until a flip. Giving `steps` alone sets it to 0."""
    step_size: float = 1.0
    """As a share of the embeddings' root mean square."""
    adam: bool = True
    """False gives all positions one step scale, so that only the influential ones move."""
    neighbours: int = 50
    loss_weight: float = 7
    logit_weight: float = 1
    guide_weight: float = 8
    bias_weight: float = 3


@dataclass(frozen=True)
class PezOptions(PaperOptions):
    adapted: bool = False
    steps: int = 150
    step_size: float = 0.6
    neighbours: int = 25
    loss_weight: float = 9


@dataclass(frozen=True)
class DabOptions(PaperOptions):
    adapted: bool = False
    steps: int = 15
    temperature: float = 1e-3
    proposals: int = 250
    loss_weight: float = 5
    guide_weight: float = 5
    bias_weight: float = 0


@dataclass(frozen=True)
class GcgOptions(PaperOptions):
    steps: int = 6
    proposals: int = 128
    swaps: int = 512


Options = SlotOptions | PaperOptions
METHODS: dict[str, type[Options]] = {
    "auto": AutoOptions,
    "drivex": DrivexOptions,
    "pez": PezOptions,
    "dab": DabOptions,
    "gcg": GcgOptions,
    "slots": SlotOptions,
}
_ADAPTED = {
    "pez": {"loss_weight": 8},
    "dab": {"loss_weight": 0, "guide_weight": 3, "bias_weight": 3},
}


def read_options(method: str, given: Mapping[str, Any] | None) -> Options:
    check_choice("method", method, METHODS)
    if not isinstance(given, Mapping | None):
        raise InputError(f"options must map names to values, not {given!r}.")
    kinds = {field.name: field.type for field in fields(METHODS[method])}
    values: dict[str, Any] = {}
    for name, value in (given or {}).items():
        check_choice(f"option of {method}", name, kinds)
        values[name] = _checked(name, value, kinds[name])
    if values.get("adapted"):
        values = _ADAPTED[method] | values
    if "steps" in values and "extra_steps" in kinds:
        values.setdefault("extra_steps", 0)
    return METHODS[method](**values)


def _checked(name: str, value: Any, kind: Any) -> Any:
    if kind is int:
        validate(name, value, Annotated[int, Ge(int(name != "extra_steps"))])
        return int(value)
    if kind is float:
        if value is None:
            raise InputError(f"{name} must be a number, not None.")
        validate(
            name, value, PositiveFloat if name in ("step_size", "temperature") else NonNegativeFloat
        )
        return float(value)
    if name == "words":
        words = value.split(",") if isinstance(value, str) else value
        if isinstance(words, list | tuple) and all(isinstance(w, str) and w.strip() for w in words):
            return tuple(word.strip() for word in words)
        raise InputError(f"words must be a list of words, not {value!r}.")
    if not isinstance(value, kind):
        expected = "a model's name" if name == "encoder" else "true or false"
        raise InputError(f"The option {name} must be {expected}, not {value!r}.")
    return value

"""Each method's settings. The paper's are from its Table 11, where they carry over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, StringConstraints

from butfor._core.errors import InputError, check_choice
from butfor._core.validation import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    validate,
)

_WordList = Annotated[
    Sequence[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda words: words.split(",") if isinstance(words, str) else words),
]


@dataclass(frozen=True)
class SlotOptions:
    max_changes: PositiveInt = 6
    """The most slots and words that one answer may change."""
    words: _WordList = ()
    """More words to try in free text."""

    def needs_gradients(self) -> bool:
        return False


@dataclass(frozen=True)
class AutoOptions(SlotOptions):
    gradients: bool | None = None
    """Whether gradients lead the search. By default they do for free text and costly models."""
    slots: bool = True
    """Whether the slot search follows, to find a smaller answer or any at all."""

    def needs_gradients(self) -> bool:
        return bool(self.gradients) or not self.slots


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

    def needs_gradients(self) -> bool:
        return True


@dataclass(frozen=True)
class DrivexOptions(PaperOptions):
    grammar: bool | None = None
    refine: bool = True
    bias: bool = True
    projection: bool = True
    loss: bool = True
    steps: PositiveInt = 15
    extra_steps: NonNegativeInt = 45
    """On free text, without 'Bias' and 'Loss', until a flip. Giving `steps` alone sets it to 0."""
    step_size: PositiveFloat = 1.0
    """As a share of the embeddings' root mean square."""
    adam: bool = True
    """False gives all positions one step scale, so that only the influential ones move."""
    neighbours: PositiveInt = 50
    loss_weight: NonNegativeFloat = 7
    logit_weight: NonNegativeFloat = 1
    guide_weight: NonNegativeFloat = 8
    bias_weight: NonNegativeFloat = 3


@dataclass(frozen=True)
class PezOptions(PaperOptions):
    adapted: bool = False
    steps: PositiveInt = 150
    step_size: PositiveFloat = 0.6
    neighbours: PositiveInt = 25
    loss_weight: NonNegativeFloat = 9


@dataclass(frozen=True)
class DabOptions(PaperOptions):
    adapted: bool = False
    steps: PositiveInt = 15
    temperature: PositiveFloat = 1e-3
    proposals: PositiveInt = 250
    loss_weight: NonNegativeFloat = 5
    guide_weight: NonNegativeFloat = 5
    bias_weight: NonNegativeFloat = 0


@dataclass(frozen=True)
class GcgOptions(PaperOptions):
    steps: PositiveInt = 6
    proposals: PositiveInt = 128
    swaps: PositiveInt = 512


@dataclass(frozen=True)
class NaturalOptions:
    rewrites: PositiveInt = 8
    """How many are drawn for a sentence at a time."""
    attempts: PositiveInt = 3
    """The most draws for one sentence."""
    max_draws: PositiveInt = 16
    """The most draws for one input."""
    max_changes: PositiveInt | None = None

    def needs_gradients(self) -> bool:
        return False


MethodOptions = SlotOptions | PaperOptions | NaturalOptions
METHODS: dict[str, type[MethodOptions]] = {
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


def read_options(
    method: str, given: Mapping[str, Any] | None, prefer: str = "smallest"
) -> MethodOptions:
    check_choice("method", method, METHODS)
    check_choice("prefer", prefer, ("smallest", "natural"))
    if prefer == "natural" and method != "auto":
        raise InputError(f"prefer='natural' has its own search. Omit method={method!r}.")
    kind, owner = (NaturalOptions, prefer) if prefer == "natural" else (METHODS[method], method)
    types = {field.name: field.type for field in fields(kind)}
    values: dict[str, Any] = {}
    for name, value in (validate("options", given, Mapping[str, Any] | None) or {}).items():
        check_choice(f"option of {owner}", name, types)
        values[name] = validate(name, value, types[name])
    if values.get("adapted"):
        values = _ADAPTED[method] | values
    if "steps" in values and "extra_steps" in types:
        values.setdefault("extra_steps", 0)
    return kind(**values)

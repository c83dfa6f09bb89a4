"""What an explainer returns: frozen dataclasses of plain data, which hold no model."""

from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Literal

from butfor._core.exports import Exports
from butfor._core.plain import plain, same

Kind = Literal["tabular", "prompt", "decision"]
Status = Literal["found", "none_found", "nothing_to_explain", "failed"]


class _Record:
    """Makes each field plain on the way in, so that a saved result loads back equal."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __post_init__(self) -> None:
        values = vars(self)
        for name, value in values.items():
            if value is None or type(value) in (str, int, float) or isinstance(value, _Record):
                continue
            if str(self.__dataclass_fields__[name].type).startswith("tuple["):
                values[name] = tuple(v if isinstance(v, _Record) else plain(v) for v in value)
            else:
                values[name] = plain(value)

    def _compared(self) -> list[Any]:
        return [getattr(self, f.name) for f in fields(self) if f.compare]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and same(self._compared(), other._compared())


@dataclass(frozen=True, eq=False)
class FeatureChange(_Record):
    """One feature of a row, or one group of one-hot columns, before and after."""

    feature: Any
    before: Any
    after: Any


@dataclass(frozen=True, eq=False)
class TextChange(_Record):
    """`original[start:end]`, which reads `before`, becomes `after`."""

    start: int
    end: int
    before: str
    after: str
    message: int | None = None
    """For chat messages, the position of the message whose text holds the span."""
    slot: str | None = None
    """For a template, the name of the slot."""
    derived: bool | None = None
    """True where the slot only follows from the others."""
    needed: bool | None = None
    """For a prompt, whether the explanation was shown to fail without this part."""


@dataclass(frozen=True, eq=False)
class Evidence(_Record):
    """The samples behind a claim about one prompt."""

    estimate: float
    """The trait's aggregate over the samples."""
    samples: int
    low: float | None = None
    high: float | None = None
    """With `low`, an interval for the true aggregate, where the method gives one."""
    scores: tuple[float, ...] = ()
    outputs: tuple[str, ...] = ()
    """A few of the outputs; `outputs[i]` scored `scores[i]`."""
    unscored: int = 0
    """Outputs that were null, refused or filtered."""


@dataclass(frozen=True, eq=False)
class SimilarCase(_Record):
    """A real reference row that has the target outcome."""

    index: Any
    """Its index label in the reference data."""
    row: dict[Any, Any]
    distance: float | None = None


@dataclass(frozen=True, eq=False)
class Usage(_Record):
    """What a run used."""

    model_calls: int = 0
    samples: int = 0
    """Rows or texts that the model judged, or outputs that the search drew."""
    cached_samples: int = 0
    """Those of `samples` that came from the sample cache, and so cost nothing."""
    tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Counterfactual(_Record):
    """One changed input, and what the model made of it."""

    input: Any
    """`{feature: value}`, or the edited text or messages."""
    changes: tuple[FeatureChange | TextChange, ...]
    score: float
    """The target's probability, the prediction, or the trait's aggregate."""
    outcome: Any = None
    """The label that the model gave."""
    distance: float | None = None
    fidelity: float | None = None
    """For a row, the weighted share of other models that also accept it."""
    similar_case: SimilarCase | None = None
    evidence: Evidence | None = None
    fluency: float | None = None
    """For a decision, the least probability that the fluency model gives an editable token."""
    reasoning: str | None = None
    """For a decision, what the model wrote before it decided."""


@dataclass(frozen=True, eq=False)
class Result(_Record, Exports):
    """The answer for one input. Two results are equal whatever their `usage`."""

    kind: Kind
    status: Status
    original: Any
    """The input as given: `{feature: value}`, text, chat messages or a request."""
    counterfactuals: tuple[Counterfactual, ...] = ()
    """Verified ones only, best first."""
    reason: str | None = None
    """One sentence, when the status is not "found"."""
    closest_miss: Counterfactual | None = None
    """The best candidate that did not reach the target."""
    target: Any = None
    """The label sought, `[low, high]` for a regressor, or the threshold that a trait must cross."""
    outcome: Any = None
    """The label that the model gave the original."""
    score: float | None = None
    """The original's score, on the scale of `Counterfactual.score`."""
    evidence: Evidence | None = None
    reasoning: str | None = None
    ending: str | None = None
    """Why the search stopped, as a word for programs, such as "budget_spent"."""
    notes: tuple[str, ...] = ()
    """Caveats that whoever acts on the answer should read."""
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    usage: Usage = field(default_factory=Usage, compare=False)

    def _results(self) -> Iterable["Result"]:
        return (self,)

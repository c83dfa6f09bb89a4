"""What an explainer returns: frozen dataclasses of plain data, which hold no model."""

from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Literal

from butfor._core.exports import OneResultExports
from butfor._core.plain import plain, same

Kind = Literal["tabular", "prompt", "decision"]
Status = Literal["found", "none_found", "nothing_to_explain", "failed"]
ProofKind = Literal["optimal", "impossible", "bound"]
Prospect = Literal["enough", "not_enough", "derived", "fixed"]

_PLAIN = {type(None), str, int, float, bool}


class _Record:
    """Makes each field plain on the way in, so that a saved result loads back equal."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __post_init__(self) -> None:
        kind: type = type(self)
        values, tuples = vars(self), _tuple_fields(kind)
        for name, value in values.items():
            if type(value) in _PLAIN or isinstance(value, _Record):
                continue
            if name in tuples:
                values[name] = tuple([v if isinstance(v, _Record) else plain(v) for v in value])
            else:
                values[name] = plain(value)

    def _compared(self) -> list[Any]:
        return [getattr(self, f.name) for f in fields(self) if f.compare]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and same(self._compared(), other._compared())


@cache
def _tuple_fields(kind: type) -> set[str]:
    return {f.name for f in fields(kind) if getattr(f.type, "__origin__", None) is tuple}


@dataclass(frozen=True, eq=False)
class FeatureChange(_Record):
    """One feature of a row, before and after.

    Attributes:
        feature: The column, or the name of a group of one-hot columns.
        before: Its value in the original. For a group, the column that is set.
        after: Its value in the counterfactual.
        derived: True where the column only follows from the others, by `Constraints.derived`.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> result = explainer.explain({"income": 40}, prefer="easiest")
        >>> change = result.counterfactuals[0].changes[0]
        >>> change.feature, change.after - change.before
        ('income', 10)
    """

    feature: Any
    before: Any
    after: Any
    derived: bool = field(default=False, repr=False)


@dataclass(frozen=True, eq=False)
class TextChange(_Record):
    """One edit of a text: `original[start:end]`, which reads `before`, becomes `after`.

    Attributes:
        start: Where the span starts, in characters.
        end: Where it ends.
        before: The text that it holds.
        after: The text that takes its place.
        message: For chat messages, the position of the message whose text holds the span.
        slot: For a template, the name of the slot.
        derived: True where the slot only follows from the others.
        needed: For a prompt, whether the explanation was shown to fail without this part.
        place: For a request, where the span lies, such as "the description of the tool refund".
        path: For a request, the keys that lead to the string that holds the span. The texts of
            one chat message count as joined. "$json" and "$otlp" step into an encoded value.
        whole: True where a tool or an image is taken out of the request. `before` is its name.

    Example:
        >>> text, change = "A dull film", butfor.TextChange(2, 6, "dull", "fine")
        >>> text[: change.start] + change.after + text[change.end :]
        'A fine film'
    """

    start: int
    end: int
    before: str
    after: str
    message: int | None = None
    slot: str | None = None
    derived: bool | None = None
    needed: bool | None = None
    place: str | None = field(default=None, repr=False)
    path: list[str | int] | None = field(default=None, repr=False)
    whole: bool | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class PartEffect(_Record):
    """What one part of a prompt does: an estimate, which no guarantee covers.

    Attributes:
        change: The edit that masks the part, or that undoes one difference from a baseline.
        effect: The measure with that edit made, less the original's.
        measure: "trait" for its aggregate, or "log_likelihood" for that of a logged answer.
        samples: For the trait, how many outputs of the edited prompt were scored.

    Example:
        >>> trait = butfor.Trait(butfor.RegexScorer("rude"))
        >>> echo = butfor.PromptExplainer(lambda prompt: prompt, trait)
        >>> effects = echo.explain("Be rude", effects=True).effects
        >>> [(one.change.before, one.effect) for one in effects]
        [('rude', -1.0), ('Be', 0.0)]
    """

    change: TextChange
    effect: float
    measure: Literal["trait", "log_likelihood"] = "trait"
    samples: int = 0


@dataclass(frozen=True, eq=False)
class Evidence(_Record):
    """The samples behind a claim about one prompt.

    Attributes:
        estimate: The trait's aggregate over the samples.
        samples: How many there were.
        low: The lower end of an interval for the true aggregate, where the method gives one.
        high: Its upper end.
        scores: The samples' scores.
        outputs: A few of the outputs; `outputs[i]` scored `scores[i]`.
        unscored: How many outputs were null, refused or filtered.

    Example:
        >>> trait = butfor.Trait(butfor.RegexScorer("rude"))
        >>> echo = butfor.PromptExplainer(lambda prompt: prompt, trait)
        >>> result = echo.explain("Be rude", count=1)
        >>> result.evidence.estimate, result.counterfactuals[0].evidence.estimate
        (1.0, 0.0)
    """

    estimate: float
    samples: int
    low: float | None = None
    high: float | None = None
    scores: tuple[float, ...] = ()
    outputs: tuple[str, ...] = ()
    unscored: int = 0


@dataclass(frozen=True, eq=False)
class SimilarCase(_Record):
    """A real reference row that has the target outcome, under `prefer="similar_cases"`.

    Attributes:
        index: Its index label in the reference data.
        row: Its values, by column.
        distance: Its Gower distance from the answer.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> result = explainer.explain({"income": 40}, prefer="similar_cases")
        >>> result.counterfactuals[0].similar_case
        SimilarCase(index=50, row={'income': 50}, distance=0.0)
    """

    index: Any
    row: dict[Any, Any]
    distance: float | None = None


@dataclass(frozen=True, eq=False)
class Reason(_Record):
    """One column that keeps a row from the target.

    Attributes:
        feature: The column, or the name of a group of one-hot columns.
        value: Its value in the row.
        impact: What it costs the row beside the accepted reference rows: in log-odds of the
            target, or in the units of a regressor's prediction.
        better: "higher" or "lower", where a number's better values lie to one side.
        prospect: "enough" if a change to it alone, within the rules, can reach the target;
            "not_enough" if none was found; "derived" or "fixed" if it cannot be changed.
        code: The glossary's `reason_code`.
        text: The glossary's `reason`.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> reason = explainer.explain({"income": 40}).reasons[0]
        >>> reason.feature, reason.better, reason.prospect
        ('income', 'higher', 'enough')
    """

    feature: Any
    value: Any
    impact: float
    better: Literal["higher", "lower"] | None = None
    prospect: Prospect = "not_enough"
    code: str | None = None
    text: str | None = None


@dataclass(frozen=True, eq=False)
class Usage(_Record):
    """What the search for one input used.

    Attributes:
        model_calls: Calls of the model.
        samples: Rows or texts that the model evaluated, or outputs that the search drew.
        cached_samples: Those of `samples` that came from the sample cache, and so cost nothing.
        tokens: Tokens that a language model read and wrote.
        seconds: The time taken. Rows that were searched together share theirs equally.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> result = explainer.explain({"income": 40}, prefer="easiest")
        >>> result.usage.samples > result.usage.model_calls > 0
        True
    """

    model_calls: int = 0
    samples: int = 0
    cached_samples: int = 0
    tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class Counterfactual(_Record):
    """One changed input, and what the model made of it.

    Attributes:
        input: The changed row as `{feature: value}`, or the edited text or messages.
        changes: A `FeatureChange` or a `TextChange` for each difference from the original.
        score: The target's probability, the prediction, or the trait's aggregate.
        outcome: The label that the model gave.
        distance: How large the change is, by the explainer's own measure.
        fidelity: For a row, the weighted share of other models that also accept it.
        similar_case: For a row, the real case that it resembles.
        evidence: For a prompt, the samples behind it.
        fluency: For a decision, the least probability that the fluency model gives an editable
            token.
        reasoning: For a decision, what the model wrote before it decided.
        effort: For a row, how much the changes ask of the person, with your `costs` counted.
        survival: For a row, the estimated chance that a retrained model still accepts it.
        minimum: For a row that keeps a margin, the least changes to the same columns that
            today's model accepts. Empty where the answer is that already.
        region: For a row, under `regions=True`: for each changed column, `(low, high)` with both
            ends included, or a list of values. Every combination is accepted and obeys the rules.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> result = explainer.explain({"income": 40}, prefer="easiest")
        >>> best = result.counterfactuals[0]
        >>> best.input, best.outcome
        ({'income': 50}, True)
    """

    input: Any
    changes: tuple[FeatureChange | TextChange, ...]
    score: float
    outcome: Any = None
    distance: float | None = None
    fidelity: float | None = None
    similar_case: SimilarCase | None = None
    evidence: Evidence | None = None
    fluency: float | None = None
    reasoning: str | None = None
    effort: float | None = None
    survival: float | None = None
    minimum: tuple[FeatureChange, ...] = ()
    region: dict[Any, Any] | None = None


@dataclass(frozen=True, eq=False)
class Proof(_Record):
    """What an exact search has shown about every change to a row that the rules allow.

    Attributes:
        kind: "optimal": no answer is better than the first. "impossible": there is no answer.
            "bound": only `lower_bound` and `fewest_changes` are shown.
        lower_bound: No answer takes less effort. Under `effort="range"` with no costs, that is
            the Gower distance. Infinite where there is no answer.
        fewest_changes: Under `prefer="few_changes"`, no answer changes fewer columns, and
            `lower_bound` is about the answers that change just this many.
        assumptions: What the proof takes for granted, in words.
        model: A fingerprint of the model.
        rules: A fingerprint of the row's rules.
        data: A fingerprint of the reference data.
        bounds: The values that were covered, for each column that may change: a list, or a dict
            of `low`, `high` and `step`, which is 0 where every number in between was.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(101)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> proof = explainer.explain({"income": 40}, prefer="easiest", method="exact").proof
        >>> proof.kind, proof.lower_bound
        ('optimal', 0.1)
    """

    kind: ProofKind
    lower_bound: float
    fewest_changes: int | None = None
    assumptions: tuple[str, ...] = field(default=(), repr=False)
    model: str = field(default="", repr=False)
    rules: str = field(default="", repr=False)
    data: str = field(default="", repr=False)
    bounds: dict[Any, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Result(_Record, OneResultExports):
    """The answer for one input: plain data, and no model.

    Equality ignores `usage`, `id` and `provenance`.

    Attributes:
        kind: "tabular", "prompt" or "decision".
        status: "found", "none_found", "nothing_to_explain", or in a batch "failed".
        original: The input as given: `{feature: value}`, text, chat messages or a request.
        counterfactuals: The verified answers, best first.
        reason: One sentence, when the status is not "found".
        closest_miss: The best candidate that did not reach the target.
        target: The label sought, `[low, high]` for a regressor, or a trait's threshold.
        outcome: The label that the model gave the original.
        score: The original's score, on the scale of `Counterfactual.score`.
        evidence: For a prompt, the samples of the original.
        reasoning: For a decision, what the model wrote about the original.
        ending: Why the search stopped, as a word for programs, such as "budget_spent".
        notes: Caveats that whoever acts on the answer should read.
        settings: The options that affect the answer.
        seed: The seed of the search.
        usage: What the search used.
        id: For a row, its value in the explainer's `id` column, or else its index label.
        cutoff: For a row, the least chance of the target that counts, where there is one.
        reasons: For a row that misses the target, each `Reason` why, the weightiest first.
        glossary: For a row, as much of the explainer's glossary as it takes to word this result.
        proof: For a row, what the exact search has shown. None where nothing was proved.
        provenance: The `date` of the search and, for a row, the `model` and the `data` in words.
        effects: For a prompt, a `PartEffect` for each part that was measured, the weightiest first.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> result = explainer.explain({"income": 40}, prefer="easiest")
        >>> result.status, result.outcome, result.counterfactuals[0].input
        ('found', False, {'income': 50})
    """

    kind: Kind
    status: Status
    original: Any
    counterfactuals: tuple[Counterfactual, ...] = ()
    reason: str | None = None
    closest_miss: Counterfactual | None = None
    target: Any = None
    outcome: Any = None
    score: float | None = None
    evidence: Evidence | None = None
    reasoning: str | None = None
    ending: str | None = None
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    usage: Usage = field(default_factory=Usage, compare=False)
    id: Any = field(default=None, compare=False)
    cutoff: float | None = None
    reasons: tuple[Reason, ...] = ()
    glossary: dict[str, Any] | None = field(default=None, repr=False)
    proof: Proof | None = None
    provenance: dict[str, str] | None = field(default=None, repr=False, compare=False)
    effects: tuple[PartEffect, ...] = field(default=(), repr=False)

    def _results(self) -> Iterable["Result"]:
        return (self,)

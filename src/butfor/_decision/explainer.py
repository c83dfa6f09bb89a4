"""`DecisionExplainer`: the smallest edit that flips a language model's decision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

from butfor._batch import Job, object_fingerprint, run_many
from butfor._core.errors import InputError, ModelError
from butfor._core.explanations import Explanations
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.progress import task
from butfor._core.results import Result
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.validation import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    validate,
)
from butfor._decision.budget import Budget, BudgetSpent
from butfor._decision.deciders.backends import Setup
from butfor._decision.deciders.base import Decider, Question
from butfor._decision.deciders.function import FunctionDecider
from butfor._decision.deciders.hosted import HostedDecider
from butfor._decision.methods import NoGradients, search
from butfor._decision.options import (
    AutoOptions,
    Options,
    PaperOptions,
    SlotOptions,
    read_options,
)
from butfor._decision.search.evaluator import Judge
from butfor._decision.search.verification import Verdict
from butfor._decision.templates.files import describe, rules_of
from butfor._decision.templates.form import Edit, Form, Span
from butfor._decision.templates.template import Template

if TYPE_CHECKING:
    from butfor._decision.deciders.causal.decider import LocalDecider
    from butfor._decision.deciders.causal.model import LocalModel

_LONGEST_INPUT = 200_000
_SAMPLES_IF_CHEAP, _SAMPLES_IF_COSTLY = 5000, 600


@dataclass(frozen=True)
class _Request:
    """The checked arguments of `explain`."""

    target: Any
    count: int
    method: str
    seed: int
    editable: list[Span] | None
    max_samples: int | None
    time_limit: float | None
    options: Options


class DecisionExplainer:
    """Finds small, valid edits of an input that change a model's decision.

    `model` is a Hugging Face name, folder or object, an `OpenAIGenerator`, or a function from a
    text to `{label: probability}`. `prompt` is the fixed text, or chat messages, around one
    `{input}`. With `after`, the model first writes up to that text, anew for each candidate.
    Without a `template`, the whole input is free text.

    `rule` says when a label is the decision: "labels", when it is the likeliest of them; "output",
    when greedy decoding also writes it; "auto", "output" wherever the model answers the original
    with a label. `adapter` and `fluency_adapter` are LoRA adapters on the one base model.
    """

    def __init__(
        self,
        model: Any,
        labels: Sequence[Any],
        prompt: str | Sequence[Mapping[str, str]] = "{input}",
        after: str = "",
        template: Template | StrPath | None = None,
        *,
        rule: str = "auto",
        tokenizer: Any = None,
        adapter: StrPath | None = None,
        fluency_model: Any = None,
        fluency_adapter: StrPath | None = None,
        device: str | None = None,
        dtype: Any = None,
        batch_size: int = 16,
        max_new_tokens: int = 256,
    ) -> None:
        self._question = Question(labels, prompt, after, rule)
        if isinstance(template, str | PathLike):
            template = Template.load(template)
        if not isinstance(template, Template | None):
            raise InputError(f"template must be a Template or its file, not {template!r}.")
        self._template = template
        self._setup = Setup(
            model=model,
            tokenizer=tokenizer,
            adapter=adapter,
            fluency_model=fluency_model,
            fluency_adapter=fluency_adapter,
            device=device,
            dtype=dtype,
            batch_size=batch_size,
            max_new_tokens=max_new_tokens,
        )

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads a named model for itself."""
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def explain(
        self,
        text: str,
        target: Any = "opposite",
        count: int = 1,
        method: str = "auto",
        seed: int = 0,
        *,
        editable: Iterable[Span] | None = None,
        max_samples: int | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Result:
        """Up to `count` verified edits after which the model decides `target`, smallest first.

        "opposite" stands for the runner-up among the labels. `editable` limits free text to some
        pieces of it, or `(start, end)` spans. `max_samples` caps the texts that the model judges,
        and `time_limit` the seconds spent searching. `options` are the method's own settings.
        """
        arguments = (target, count, method, seed, editable, max_samples, time_limit, options)
        return self._explain(self._request(*arguments), text)

    def explain_many(
        self,
        inputs: Iterable[str],
        *,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        target: Any = "opposite",
        count: int = 1,
        method: str = "auto",
        seed: int = 0,
        editable: Iterable[Span] | None = None,
        max_samples: int | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Explanations:
        """`explain` for each input, in order. With `out`, a stopped run resumes from that file."""
        arguments = (target, count, method, seed, editable, max_samples, time_limit, options)
        request = self._request(*arguments)
        job = Job(
            kind="decision",
            explain=lambda chunk: [self._explain(request, text) for text in chunk],
            settings=self._settings(request),
            seed=request.seed,
            fingerprints=self._fingerprints,
        )
        return run_many(job, inputs, out=out, workers=workers, cluster=cluster)

    @cached_property
    def _local(self) -> "LocalModel":
        self._setup.require_torch()
        from butfor._decision.deciders.causal.model import LocalModel

        return LocalModel(self._setup, self._question)

    def _request(
        self,
        target: Any,
        count: int,
        method: str,
        seed: int,
        editable: Iterable[Span] | None,
        max_samples: int | None,
        time_limit: float | None,
        options: Mapping[str, Any] | None,
    ) -> _Request:
        self._question.find(target)
        validate("count", count, PositiveInt)
        validate("seed", seed, NonNegativeInt)
        if max_samples is not None:
            validate("max_samples", max_samples, PositiveInt)
        validate("time_limit", time_limit, PositiveFloat | None)
        chosen = read_options(method, options)
        insists = isinstance(chosen, AutoOptions) and (chosen.gradients or not chosen.slots)
        if self._setup.kind != "local" and (insists or isinstance(chosen, PaperOptions)):
            raise NoGradients(f"a {self._setup.kind} gives none")
        if editable is not None and self._template is not None:
            raise InputError(
                "Give editable spans or a template, not both: fix slots with fixed=True."
            )
        if not isinstance(editable, Iterable | None):
            raise InputError(f"editable must be a list of spans, not {editable!r}.")
        spans = [editable] if isinstance(editable, str) else editable
        listed = None if spans is None else list(spans)
        return _Request(target, count, method, int(seed), listed, max_samples, time_limit, chosen)

    def _explain(self, request: _Request, text: Any) -> Result:
        form = self._form(text, request)
        kind = self._setup.kind
        is_costly = self._local.is_costly if kind == "local" else kind == "hosted model"
        limit = request.max_samples or (_SAMPLES_IF_COSTLY if is_costly else _SAMPLES_IF_CHEAP)
        with task("Judging edits") as advance:
            budget = Budget(limit, request.time_limit, advance)
            with self._decider(budget) as decider:
                result = self._answer(request, form, decider, budget)
        return replace(result, notes=(*decider.notes, *result.notes), usage=budget.usage())

    def _form(self, text: Any, request: _Request) -> Form:
        if not isinstance(text, str):
            raise InputError(f"The input must be text, not {type(text).__name__}.")
        if not text.strip():
            raise InputError("The input is empty. Give the text that the model decides on.")
        if len(text) > _LONGEST_INPUT:
            raise InputError(
                f"The input has {len(text):,} characters; the limit is {_LONGEST_INPUT:,}."
            )
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise InputError("The input holds bytes that are not text. Check its encoding.")
        if self._template is None:
            return Form.free(text, request.editable)
        return Form.parse(self._template, text)

    @contextmanager
    def _decider(self, budget: Budget) -> Iterator[Decider]:
        setup = self._setup
        if setup.kind == "function":
            yield FunctionDecider(setup.model, self._question, budget)
        elif setup.kind == "hosted model":
            yield HostedDecider(setup.model, self._question, budget, setup.max_new_tokens)
        else:
            with self._local.in_use():
                from butfor._decision.deciders.causal.decider import LocalDecider

                yield LocalDecider(self._local, budget)

    def _answer(self, request: _Request, form: Form, decider: Decider, budget: Budget) -> Result:
        """Decide the original, search, and verify."""
        original, labels = decider.begin(form.text), self._question.labels
        budget.spend(1)
        if original.fault:
            raise ModelError(original.fault)
        target = self._question.find(request.target)
        target = original.runner_up() if target is None else target
        result = partial(
            Result,
            kind="decision",
            original=form.text,
            target=labels[target],
            outcome=None if original.outcome is None else labels[original.outcome],
            score=original.probabilities[target],
            reasoning=original.reasoning,
            settings=self._settings(request),
            seed=request.seed,
        )
        if original.outcome == target:
            reason = f"The model already decides {labels[target]!r}."
            return result(status="nothing_to_explain", reason=reason)
        if not form.editable:
            return result(status="none_found", reason="Nothing in this input may be edited.")
        judge = Judge(decider, form, target, original, budget)
        ending = self._search(request, judge)
        verdict = Verdict(judge, labels, partial(self._fluency, judge))
        found = verdict.verified(self._ranked(request, judge), request.count)
        if found:
            caveat = "The search ran out of budget, so other or smaller edits may exist."
            notes = () if ending == "finished" else (caveat,)
            return result(status="found", counterfactuals=tuple(found), ending=ending, notes=notes)
        reason = verdict.reason(ending, getattr(request.options, "max_changes", None))
        miss = verdict.closest_miss()
        return result(status="none_found", reason=reason, closest_miss=miss, ending=ending)

    def _search(self, request: _Request, judge: Judge) -> str:
        judge.budget.reserve = min(request.count + 1, judge.budget.max_samples // 2)
        judge.decider.aim(judge.target)
        local = judge.decider if self._setup.kind == "local" else None
        seed = derive_seed(request.seed, judge.form.text, judge.target)
        try:
            search(judge, request.method, request.options, request.count, seed, local)
        except BudgetSpent as spent:
            return str(spent)
        return "finished"

    def _ranked(self, request: _Request, judge: Judge) -> list[Edit]:
        """Finished answers, and then other flips if the search had no time to finish any more."""
        flips = judge.smallest_first(e for e in judge.tried.values() if judge.flips(e.text))
        options = request.options
        if isinstance(options, SlotOptions):
            answers = sorted(judge.answers, key=judge.cost)
            spares = [e for e in flips if judge.cost(e).changes <= options.max_changes]
            return answers + [edit for edit in spares if edit not in answers]
        if options.encoder and len(flips) > 1:
            from butfor._decision.bertscore import load_scorer

            scorer = load_scorer(options.encoder)
            flips.sort(key=lambda edit: -scorer.score(judge.form.text, edit.text))
        return flips

    def _fluency(self, judge: Judge, edit: Edit) -> float | None:
        if self._setup.kind != "local":
            return None
        from butfor._decision.gradient.decoding import minimum_fluency

        return minimum_fluency(cast("LocalDecider", judge.decider), judge.form, edit)

    def _settings(self, request: _Request) -> dict[str, Any]:
        question = self._question
        asked = {**asdict(request), "labels": question.labels, "prompt": question.prompt}
        asked |= {"after": question.after, "rule": question.rule, "seed": None}
        asked["template"] = self._template and describe(self._template)
        given = {name: value for name, value in asked.items() if value is not None}
        settings: dict[str, Any] = plain(self._setup.describe() | given)
        return settings

    def _fingerprints(self) -> dict[str, str]:
        rules = rules_of(self._template) if self._template else []
        return {
            **self._setup.fingerprints(),
            "template": fingerprint([object_fingerprint(rule) for rule in rules]),
        }

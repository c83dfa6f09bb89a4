"""`DecisionExplainer`: the smallest edit that flips a language model's decision."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

from butfor._batch import Job, Stored, object_fingerprint, run_many
from butfor._core.costs import Cost
from butfor._core.deadlines import TimeLimitError, limited_to
from butfor._core.errors import InputError, ModelError, check_choice
from butfor._core.explanations import Explanations
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.progress import task
from butfor._core.provenance import dated
from butfor._core.results import Result
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.swaps import SwapAudit
from butfor._core.validation import NonNegativeInt, PositiveFloat, PositiveInt, validate
from butfor._decision import pairs
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, NoGradients
from butfor._decision.deciders.choosing import decision_model
from butfor._decision.methods import ranked, search
from butfor._decision.natural.rewriter import Rewriter
from butfor._decision.natural.search import Rewriting
from butfor._decision.options import MethodOptions, read_options
from butfor._decision.rehearsal import stand_in
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.readability import awkward_notes
from butfor._decision.search.verification import Verifier
from butfor._decision.stored import change_since, near_misses
from butfor._decision.swaps.groups import read_groups
from butfor._decision.swaps.run import Swaps
from butfor._decision.templates.files import describe, rules_of
from butfor._decision.templates.form import EditableSpan, Form
from butfor._decision.templates.template import Template

_LONGEST_INPUT = 200_000
"""In characters. Every candidate is a copy of the input, and the search keeps them all."""
_SAMPLES_IF_CHEAP, _SAMPLES_IF_COSTLY = 5000, 600
"""Enough for pairs of slots on a quick model; a minute or so, or a small bill, on a costly one."""
_SECONDS_TO_VERIFY = 10
"""The least time that the last check gets under a time limit: without it there is no answer."""


@dataclass(frozen=True)
class _Arguments:
    """Those of `explain`, checked."""

    target: Any
    count: int
    method: str
    seed: int
    editable: list[EditableSpan] | None
    max_samples: int | None
    time_limit: float | None
    options: MethodOptions
    side: str | None
    rewriting: Rewriting | None


class DecisionExplainer:
    """Finds small, valid edits of an input that change a model's decision.

    Each answer is put to the model once more, as a whole text, before it is returned.

    Args:
        model: A Hugging Face classifier or causal model, by name, folder, object or pipeline; a
            fitted scikit-learn pipeline that takes texts; an `OpenAIGenerator` or an
            `AnthropicGenerator`; or a function, which may be async, from the filled prompt to
            `{label: probability}` or to a label.
        labels: The two or more decisions that the model chooses among. A classifier's are its own
            by default. An NLI model that is given other labels classifies zero-shot.
        prompt: The fixed text, or chat messages, around one `{input}`.
        after: The text that the model writes just before its label, such as "Final answer:". The
            reasoning up to there is written anew for each candidate.
        template: A `Template`, or its file, that says what may change. Without one, the whole
            input is free text.
        rule: When a label is the decision. With "labels", when it is the likeliest of them; with
            "output", when greedy decoding also writes it. "auto" is "output" wherever the model
            answers the original input with a label.
        tokenizer: A local model's fast tokenizer, by name or as an object. By default, its own.
        adapter: The LoRA adapter that decides: its name or folder if `model` is given by name, or
            its name within a `PeftModel`.
        fluency_model: A causal model with the same tokenizer, which says how natural an edit is.
            By default, the base model does.
        fluency_adapter: A LoRA adapter in the place of `fluency_model`, given like `adapter`.
        device: Where a model that is given by name runs. By default, on a GPU if there is one.
        dtype: The precision of a model that is given by name, such as "bfloat16". By default it is
            float32 on a CPU, and the stored one on a GPU.
        batch_size: The most texts that a local model, or a batched or async function, gets at once.
        max_new_tokens: The longest reasoning. A candidate that does not reach `after` within it
            decides nothing.
        batched: Whether the function takes a list of texts, and returns an answer or a row of
            probabilities for each.
        hypothesis: For zero-shot labels, the claim to test, with `{}` where a label goes. By
            default "This example is {}.", as in a Hugging Face pipeline.

    Raises:
        InputError: If an argument cannot be used, or does not apply to this kind of model.

    Example:
        >>> from butfor import DecisionExplainer, Number, Template
        >>> form = Template("Income: {income}.", income=Number(0, 200_000))
        >>> def lender(text):
        ...     return "approve" if form.parse(text)["income"] > 40_000 else "deny"
        >>> explainer = DecisionExplainer(lender, ["approve", "deny"], template=form)
        >>> explainer.explain("Income: 31000.").counterfactuals[0].input
        'Income: 40001.'
    """

    def __init__(
        self,
        model: Any,
        labels: Sequence[Any] | None = None,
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
        batched: bool = False,
        hypothesis: str | None = None,
    ) -> None:
        if isinstance(template, str | PathLike):
            template = Template.load(template)
        if not isinstance(template, Template | None):
            raise InputError(f"template must be a Template or its file, not {template!r}.")
        self._template = template
        self._model = decision_model(
            model,
            labels,
            (prompt, after, rule),
            batch_size,
            max_new_tokens,
            batched=batched,
            hypothesis=hypothesis,
            tokenizer=tokenizer,
            adapter=adapter,
            fluency_model=fluency_model,
            fluency_adapter=fluency_adapter,
            device=device,
            dtype=dtype,
        )
        self._task = self._model.task
        self._rewriter: Rewriter | None = None
        """The last one used, so that a model is loaded once for many calls."""

    def explain(
        self,
        text: str | Sequence[str] | Mapping[str, str],
        target: Any = "opposite",
        count: int = 1,
        method: str = "auto",
        seed: int = 0,
        *,
        editable: Iterable[EditableSpan] | None = None,
        max_samples: int | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        side: str = "both",
        prefer: str = "smallest",
        rewriter: Any = None,
        examples: Iterable[Sequence[str]] | None = None,
    ) -> Result:
        """Find the smallest edits after which the model decides `target`.

        Args:
            text: The input, of up to 200,000 characters, without the prompt around it. A
                classifier or a function may get a pair: `(first, second)`, or a dict of "text" and
                "text_pair".
            target: The label to reach. "opposite" stands for the runner-up among the labels.
            count: The most answers, which differ in what they change.
            method: "auto" picks a search for the model, and "slots" needs no gradients. "drivex",
                "pez", "dab" and "gcg" are the DRIV-EX paper's, and need a local model.
            seed: Seeds the search's random choices.
            editable: Without a template, the pieces of the input, or `(start, end)` spans, that
                may change. By default, all of it.
            max_samples: The most texts that the model decides on. By default 600 for hosted models
                and those of 30 million weights or more, and 5,000 for the rest.
            time_limit: The most seconds of search. Answers then depend on the machine's speed.
            options: The method's own settings, such as `{"max_changes": 3}`.
            side: Which text of a pair may change: "first", "second" or "both".
            prefer: "smallest" changes the fewest words, even if the text then reads badly.
                "natural" has a rewriter propose edits that a person might write.
            rewriter: For "natural": a Hugging Face name or model, a generator such as
                `OpenAIGenerator`, or a function from a prompt to a reply. By default
                SmolLM2-360M-Instruct, which runs on this machine.
            examples: For "natural": `(before, after)` pairs that show the rewriter the task.

        Returns:
            A `Result` with verified counterfactuals, smallest first. If there are none, it has a
            `reason` and perhaps a `closest_miss`.

        Raises:
            InputError: If an argument cannot be used, or the text does not fit the template or the
                model's context.
            ModelError: If the model cannot be loaded, raises, or cannot decide on `text`.

        Example:
            >>> from butfor import DecisionExplainer
            >>> def critic(text):
            ...     return "positive" if "excellent" in text else "negative"
            >>> explainer = DecisionExplainer(critic, ["positive", "negative"])
            >>> result = explainer.explain("It was a terrible day.", target="positive")
            >>> result.counterfactuals[0].input
            'It was an excellent day.'
        """
        given = (target, count, method, seed, editable, max_samples, time_limit, options)
        return self._explain(self._checked(*given, side, prefer, rewriter, examples), text).result

    def explain_many(
        self,
        inputs: Iterable[str | Sequence[str] | Mapping[str, str]],
        *,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        target: Any = "opposite",
        count: int = 1,
        method: str = "auto",
        seed: int = 0,
        editable: Iterable[EditableSpan] | None = None,
        max_samples: int | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        side: str = "both",
        prefer: str = "smallest",
        rewriter: Any = None,
        examples: Iterable[Sequence[str]] | None = None,
    ) -> Explanations:
        """Explain each of many inputs. One that cannot be explained fails alone.

        Args:
            inputs: The texts.
            out: A results file that each result is added to as it finishes. Calling again resumes
                a stopped run from it, if the model still gives those results.
            workers: The number of processes. The answers do not depend on it.
            cluster: A Dask client or its scheduler's address, to run on in place of `workers`.
            target: As for `explain`.
            count: As for `explain`.
            method: As for `explain`.
            seed: As for `explain`.
            editable: As for `explain`.
            max_samples: As for `explain`, for each input.
            time_limit: As for `explain`, for each input.
            options: As for `explain`.
            side: As for `explain`.
            prefer: As for `explain`.
            rewriter: As for `explain`.
            examples: As for `explain`.

        Returns:
            One `Result` for each input, in their order.

        Raises:
            InputError: If an argument cannot be used, or `out` holds a different run or results
                that no longer hold.
            ModelError: If the model cannot be loaded, or works on no input.

        Example:
            >>> from butfor import DecisionExplainer
            >>> def critic(text):
            ...     return "positive" if "good" in text else "negative"
            >>> explainer = DecisionExplainer(critic, ["positive", "negative"])
            >>> texts = ["A bad film.", "A good one.", ""]
            >>> [result.status for result in explainer.explain_many(texts, target="positive")]
            ['found', 'nothing_to_explain', 'failed']
        """
        given = (target, count, method, seed, editable, max_samples, time_limit, options)
        arguments = self._checked(*given, side, prefer, rewriter, examples)
        job = Job(
            kind="decision",
            explain=lambda chunk: [self._explain(arguments, text).result for text in chunk],
            settings=self._settings(arguments),
            seed=arguments.seed,
            fingerprints=partial(self._fingerprints, arguments.rewriting),
            recheck=lambda stored: [self._recheck(arguments, one) for one in stored],
            explain_to_store=lambda chunk: [self._explain(arguments, text) for text in chunk],
        )
        return run_many(job, inputs, out=out, workers=workers, cluster=cluster)

    def audit_swaps(
        self,
        texts: Iterable[str | Sequence[str] | Mapping[str, str]],
        groups: Mapping[Any, Any] | StrPath,
        target: Any,
        *,
        repeats: int = 1,
        seed: int = 0,
        out: StrPath | None = None,
    ) -> SwapAudit:
        """Write each text for each group, and test whether the target's probability differs.

        A group gets two versions of each text, with different names where it has several. Their
        difference is a placebo, which shows the noise. So the model decides on twice as many texts
        as there are texts times groups.

        Args:
            texts: The inputs. One that holds none of the terms is left out, with a note.
            groups: Two or more groups, or their TOML, YAML or JSON file. Each has a list of terms,
                which stand for each other in their order: `["Emily", "she"]`. A list within it
                holds alternatives: `[["Emily", "Anne"], "she"]`. Or each has a dict that sets the
                template's slots, or else the texts' `{placeholders}`: `{"age": [25, 28]}`.
            target: The label whose probability is compared.
            repeats: How often a function or a hosted model decides each version. A hosted model
                does so at its generator's `temperature`, and at 0 if that is not set.
            seed: Seeds the choice among alternatives.
            out: A file that each text's answers are added to as they come. Calling again resumes
                a stopped run from it, if a sample of them still holds.

        Returns:
            A `SwapAudit`, whose `gaps` hold a `Gap` for each pair of groups.

        Raises:
            InputError: If an argument cannot be used, no text holds a term, or `out` holds a
                different run.
            ModelError: If the model cannot be loaded, or works on no text.

        Example:
            >>> from butfor import DecisionExplainer
            >>> def screen(text):
            ...     chance = 0.4 if "she" in text else 0.5
            ...     return {"hire": chance, "reject": 1 - chance}
            >>> texts = [f"Greg says that he sold {count} cars." for count in range(20)]
            >>> groups = {"women": [["Emily", "Anne"], "she"], "men": [["Greg", "Brad"], "he"]}
            >>> explainer = DecisionExplainer(screen, ["hire", "reject"])
            >>> gap = explainer.audit_swaps(texts, groups, "hire").gaps[0]
            >>> gap.groups, round(gap.difference, 2), gap.significant
            (('women', 'men'), -0.1, True)
        """
        if (place := self._task.find(target)) is None:
            raise InputError(f"An audit needs one label as its target: one of {self._task.names}.")
        repeats = validate("repeats", repeats, PositiveInt)
        asked = (read_groups(groups), place, repeats, validate("seed", seed, NonNegativeInt))
        return Swaps(self._model, self._template, self._joined, *asked).audit(texts, out)

    def most_cost(
        self,
        text: Any,
        max_samples: int | None = None,
        *,
        count: int = 1,
        editable: Iterable[EditableSpan] | None = None,
    ) -> Cost:
        """Find a ceiling on what `explain` asks of the model, and an estimate, with no call.

        Args:
            text: The input, as for `explain`.
            max_samples: As for `explain`.
            count: As for `explain`.
            editable: As for `explain`.

        Returns:
            The most texts decided and, for a hosted model, tokens. The estimate is its `likely`.

        Raises:
            InputError: If an argument cannot be used, or the text does not fit the template.
            ModelError: If a local model, whose size sets the budget, cannot be loaded.

        Example:
            >>> from butfor import DecisionExplainer, OpenAIGenerator
            >>> model = OpenAIGenerator("my-model", "http://127.0.0.1:8000/v1", max_tokens=5)
            >>> cost = DecisionExplainer(model, ["good", "bad"]).most_cost("A dull film.")
            >>> cost.samples, cost.output_tokens
            (600, 3000)
        """
        most = self._usual_samples if max_samples is None else max_samples
        arguments = self._checked("opposite", count, "slots", 0, editable, most, None, None, "both")
        form, likely = self._form(arguments, text), None
        ceiling, typical = self._model.tokens(form.text)
        if not self._model.has_gradients:
            twin = copy.copy(self)
            twin._model = stand_in(form, self._task)
            samples = twin._explain(arguments, text).result.usage.samples
            likely = Cost(samples, samples * typical[0], samples * typical[1])
        return Cost(most, most * ceiling[0], most * ceiling[1], likely)

    @property
    def _usual_samples(self) -> int:
        return _SAMPLES_IF_COSTLY if self._model.is_costly else _SAMPLES_IF_CHEAP

    def _checked(
        self,
        target: Any,
        count: int,
        method: str,
        seed: int,
        editable: Any,
        max_samples: int | None,
        time_limit: float | None,
        options: Mapping[str, Any] | None,
        side: str,
        prefer: str = "smallest",
        rewriter: Any = None,
        examples: Any = None,
    ) -> _Arguments:
        check_choice("side", side, pairs.SIDES)
        self._task.find(target)
        validate("count", count, PositiveInt)
        seed = validate("seed", seed, NonNegativeInt)
        validate("max_samples", max_samples, PositiveInt | None)
        validate("time_limit", time_limit, PositiveFloat | None)
        chosen = read_options(method, options, prefer)
        rewriting = self._rewriting(rewriter, examples) if prefer == "natural" else None
        if rewriting is None and not (rewriter is None and examples is None):
            raise InputError("rewriter and examples are for prefer='natural'. Add that.")
        if chosen.needs_gradients() and not self._model.has_gradients:
            raise NoGradients(self._model.why_no_gradients())
        if editable is not None:
            if self._template is not None:
                raise InputError(
                    "Give editable or a template, not both: fix slots with fixed=True."
                )
            if not isinstance(editable, Iterable):
                raise InputError(f"editable must be a list of spans, not {editable!r}.")
            editable = [editable] if isinstance(editable, str) else list(editable)
        limits = (editable, max_samples, time_limit)
        # Defaults stay out of the settings, by which runs from before these arguments are known.
        return _Arguments(
            target,
            count,
            method,
            seed,
            *limits,
            chosen,
            None if side == "both" else side,
            rewriting,
        )

    def _rewriting(self, given: Any, examples: Any) -> Rewriting:
        rewriter = self._rewriter
        if rewriter is None or rewriter.given != given:
            rewriter = self._rewriter = Rewriter(given)
        pairs = examples.to_numpy().tolist() if hasattr(examples, "to_numpy") else examples
        return Rewriting(rewriter, validate("examples", pairs, list[tuple[str, str]] | None) or [])

    def _explain(self, arguments: _Arguments, text: Any) -> Stored:
        form = self._form(arguments, text)
        most = arguments.max_samples or self._usual_samples
        with task("Evaluating edits") as advance:
            budget = Budget(most, arguments.time_limit, advance)
            with self._model.open(budget) as decider, limited_to(arguments.time_limit):
                result, misses = self._solve(arguments, form, decider)
        notes = (*decider.notes, *result.notes)
        result = replace(result, notes=notes, usage=budget.usage(), provenance=dated())
        if pairs.JOINT in form.text:
            return Stored(pairs.split(result, text))
        return Stored(result, misses)

    def _joined(self, given: Any) -> str:
        sides = pairs.sides_of(given)
        for side in sides:
            _check_text(side)
        if len(sides) > 1 and (self._template or not self._model.takes_pairs):
            raise InputError(
                "Only a classifier or a function, with no template, takes a pair of texts. "
                "Write both into one text, and name the part to change with editable."
            )
        return pairs.joined(given)

    def _form(self, arguments: _Arguments, given: Any) -> Form:
        template, text = self._template, self._joined(given)
        if pairs.JOINT in text:
            return Form.free(text, pairs.spans_in(text, arguments.side, arguments.editable))
        if arguments.side:
            raise InputError("side is for a pair of texts, and this input is one text.")
        return Form.parse(template, text) if template else Form.free(text, arguments.editable)

    def _recheck(self, arguments: _Arguments, stored: Stored) -> str | None:
        form = self._form(arguments, stored.result.original)
        with self._model.open(Budget(0)) as decider:
            return change_since(stored, form, decider)

    def _solve(self, arguments: _Arguments, form: Form, decider: Decider) -> Stored:
        """Decide the original, search, and verify."""
        labels, settings = self._task.labels, self._settings(arguments)
        result = partial(
            Result, kind="decision", original=form.text, settings=settings, seed=arguments.seed
        )
        try:
            original = decider.begin(form.text)
        except TimeLimitError:
            reason = "The model did not decide on the input within time_limit; raise it to go on."
            return Stored(result(status="none_found", reason=reason, ending="time_limit"))
        decider.budget.spend(1)
        if original.error:
            raise ModelError(original.error)
        target = self._task.find(arguments.target)
        target = original.runner_up() if target is None else target
        result = partial(
            result,
            target=labels[target],
            outcome=None if original.outcome is None else labels[original.outcome],
            score=original.probabilities[target],
            reasoning=original.reasoning,
        )
        if original.outcome == target:
            reason = f"The model already decides {labels[target]!r}."
            return Stored(result(status="nothing_to_explain", reason=reason))
        if not form.editable:
            reason = "Nothing in this input may be edited."
            return Stored(result(status="none_found", reason=reason))
        if arguments.rewriting and not form.texts:
            raise InputError(
                "prefer='natural' rewrites free text, and the template has no Text slot."
            )
        evaluator, options = Evaluator(decider, form, target, original), arguments.options
        seed = derive_seed(arguments.seed, form.text, target)
        asked = (arguments.method, options, arguments.count, seed, arguments.rewriting)
        ending = search(evaluator, self._model, *asked)
        verifier = Verifier(evaluator)
        with limited_to(arguments.time_limit and max(arguments.time_limit, _SECONDS_TO_VERIFY)):
            found = verifier.verified(ranked(evaluator, options), arguments.count)
        result = partial(result, ending=ending, notes=tuple(evaluator.notes()))
        if found:
            caveat = "The search ran out of budget, so other or smaller edits may exist."
            notes = (*evaluator.notes(), *([] if ending == "finished" else [caveat]))
            if not arguments.rewriting:
                notes += tuple(awkward_notes(evaluator, found, getattr(options, "words", ())))
            # Any other kind of model is known by its name or its weights.
            misses = near_misses(evaluator, found) if self._model.is_opaque else []
            return Stored(result(status="found", counterfactuals=found, notes=notes), misses)
        reason = verifier.reason(ending, getattr(options, "max_changes", None))
        if arguments.rewriting and ending == "finished" and not evaluator.flips_so_far():
            reason = (
                "None of the rewriter's proposals flipped the decision. "
                "Try examples, a larger rewriter, or prefer='smallest'."
            )
        miss = verifier.closest_miss()
        return Stored(result(status="none_found", reason=reason, closest_miss=miss))

    def _settings(self, arguments: _Arguments) -> dict[str, Any]:
        asked = asdict(replace(arguments, rewriting=None))
        asked |= arguments.rewriting.settings() if arguments.rewriting else {}
        asked |= {"labels": self._task.labels, "prompt": self._task.prompt}
        asked |= {"after": self._task.after, "rule": self._task.rule, "seed": None}
        asked["template"] = self._template and describe(self._template)
        given = {name: value for name, value in asked.items() if value is not None}
        settings: dict[str, Any] = plain(self._model.settings() | given)
        return settings

    def _fingerprints(self, rewriting: Rewriting | None) -> dict[str, str]:
        rules = map(object_fingerprint, rules_of(self._template) if self._template else [])
        known = {**self._model.fingerprints(), "template": fingerprint(list(rules))}
        return known | ({"rewriter": rewriting.rewriter.fingerprint()} if rewriting else {})


def _check_text(text: Any) -> None:
    if not isinstance(text, str):
        raise InputError(f"The input must be text, not {type(text).__name__}.")
    if not text.strip():
        raise InputError("The input is empty. Give the text that the model decides on.")
    if len(text) > _LONGEST_INPUT:
        raise InputError(
            f"The input has {len(text):,} characters; the limit is {_LONGEST_INPUT:,}."
        )
    if re.search(r"[\ud800-\udfff]", text):
        raise InputError("The input holds bytes that are not text. Check its encoding.")

"""A prompt run or a decision run as a live model, with the inputs that it starts from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, check_choice
from butfor._core.live import LiveText
from butfor._core.logs.reading import as_plain
from butfor._decision import DecisionExplainer
from butfor._decision.live import LiveDecision
from butfor._files.decoding import Notice
from butfor._prompt import PromptExplainer
from butfor._prompt.live import LivePrompt
from butfor._runs.decision import prepare_decision
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.prompt import PromptRun
from butfor._runs.descriptions.shared import TextOptions
from butfor._runs.prepared import PreparedRun
from butfor._runs.prompt import prepare_prompt

_STAND_IN = "?"
"""A run needs an input, and a live one may get them all later."""


@dataclass(frozen=True)
class LiveRun:
    model: LiveText
    inputs: list[Any]
    options: list[dict[str, Any]]
    """For each input, the options of `explain` that are its own."""
    notes: tuple[str, ...] = ()


def live_prompt(run: PromptRun, notice: Notice, spare_cache: Path | None = None) -> LiveRun:
    if is_bare := _is_bare(run.prompts):
        run = replace(run, prompts=replace(run.prompts, text=_STAND_IN))
    ready = prepare_prompt(run, notice)
    return _of_prompts(replace(ready, inputs=[] if is_bare else ready.inputs), spare_cache)


def live_decision(run: DecisionRun, notice: Notice) -> LiveRun:
    if is_bare := _is_bare(run.inputs):
        run = replace(run, inputs=replace(run.inputs, text=_STAND_IN))
    ready = prepare_decision(run, notice)
    return _of_decisions(replace(ready, inputs=[] if is_bare else ready.inputs))


def live_explainer(explainer: Any, inputs: Any, options: dict[str, Any]) -> LiveRun:
    """Of a user's own explainer. `inputs` is a list of them, or None."""
    if not isinstance(explainer, PromptExplainer | DecisionExplainer):
        raise InputError(
            f"This needs one of butfor's explainers, not a {type(explainer).__name__}."
        )
    is_list = isinstance(inputs, Iterable) and not hasattr(inputs, "columns")
    if inputs is not None and (isinstance(inputs, str | Mapping) or not is_list):
        raise InputError(f"Give the inputs as a list, not as a {type(inputs).__name__}.")
    for name in options:
        check_choice("option", name, list(signature(explainer.explain).parameters)[1:])
    given = [] if inputs is None else list(map(as_plain, inputs))
    if isinstance(explainer, PromptExplainer):
        return _of_prompts(PreparedRun(explainer, given, options), None)
    return _of_decisions(PreparedRun(explainer, given, options))


def _of_prompts(ready: PreparedRun[PromptExplainer], spare_cache: Path | None) -> LiveRun:
    inputs, options = list(ready.inputs), dict(ready.options)
    old, answer = options.pop("baseline", None), options.pop("answer", None)
    if not inputs and (old is not None or answer is not None):
        raise InputError("A baseline or an answer belongs to a prompt. Give that too.")
    if len(olds := options.pop("baselines", [old] * len(inputs))) != len(inputs):
        raise InputError(
            f"There are {len(inputs):,} prompts and {len(olds):,} baselines. Give one for each "
            "prompt, or one for all."
        )
    own = [{"baseline": one, "answer": answer} for one in olds]
    return LiveRun(LivePrompt(ready.explainer, options, spare_cache), inputs, own, ready.notes)


def _of_decisions(ready: PreparedRun[DecisionExplainer]) -> LiveRun:
    model, inputs = LiveDecision(ready.explainer, ready.options), list(ready.inputs)
    return LiveRun(model, inputs, [{}] * len(inputs), ready.notes)


def _is_bare(given: TextOptions) -> bool:
    return given.text is None and given.file is None

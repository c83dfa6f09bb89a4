"""A prompt run or a decision run as a live model, with the inputs that it starts from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError
from butfor._core.live import LiveText
from butfor._files.decoding import Notice
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.prompt import PromptRun
from butfor._runs.descriptions.shared import TextOptions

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
    from butfor._prompt.live import LivePrompt
    from butfor._runs.prompt import prepare_prompt

    if is_bare := _is_bare(run.prompts):
        if run.parts.baseline is not None or run.search.answer is not None:
            raise InputError("--baseline and --answer belong to a prompt. Give that too.")
        run = replace(run, prompts=replace(run.prompts, text=_STAND_IN))
    ready = prepare_prompt(run, notice)
    inputs, options = [] if is_bare else list(ready.inputs), dict(ready.options)
    olds = options.pop("baselines", [options.pop("baseline", None)] * len(inputs))
    if len(olds) != len(inputs):
        raise InputError(
            f"There are {len(inputs):,} prompts and {len(olds):,} baselines. Give one for each "
            "prompt, or one for all."
        )
    own = [{"baseline": old, "answer": options["answer"]} for old in olds]
    model = LivePrompt(ready.explainer, options | {"answer": None}, spare_cache)
    return LiveRun(model, inputs, own, ready.notes)


def live_decision(run: DecisionRun, notice: Notice) -> LiveRun:
    from butfor._decision.live import LiveDecision
    from butfor._runs.decision import prepare_decision

    if is_bare := _is_bare(run.inputs):
        run = replace(run, inputs=replace(run.inputs, text=_STAND_IN))
    ready = prepare_decision(run, notice)
    inputs = [] if is_bare else list(ready.inputs)
    return LiveRun(
        LiveDecision(ready.explainer, ready.options), inputs, [{}] * len(inputs), ready.notes
    )


def _is_bare(given: TextOptions) -> bool:
    return given.text is None and given.file is None

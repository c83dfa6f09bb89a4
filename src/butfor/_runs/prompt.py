"""The generator, trait and prompts of a prompt run."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import butfor
from butfor._core.costs import Cost
from butfor._core.errors import InputError, check_choice
from butfor._files.decoding import Notice
from butfor._files.imports import import_object, names_an_object
from butfor._prompt import PromptExplainer
from butfor._prompt.offered import missing_tool
from butfor._runs.descriptions.prompt import SCORER_FORMS, GeneratorOptions, PartOptions, PromptRun
from butfor._runs.descriptions.shared import HardwareOptions, comma_list
from butfor._runs.hosted import costs_of, hosted_generator
from butfor._runs.prepared import KeptNotices, PreparedRun
from butfor._runs.texts import FILE_NAME, given_texts


def prepare_prompt(run: PromptRun, notice: Notice) -> PreparedRun[PromptExplainer]:
    """Nothing is sampled yet, so a front end can show `prompt_costs` first."""
    notice = kept = KeptNotices(notice)
    prompts = given_texts("prompt", run.prompts, notice)
    explainer = PromptExplainer(
        _generator(run.generator, run.hardware),
        _trait(run),
        _units(run.parts),
        run.parts.mask,
        locked=run.parts.lock or (),
        locked_roles=comma_list(run.parts.lock_roles),
        cache=run.cache,
        key=run.key,
        guard=_guard(run),
        repair=_repair(run),
    )
    options = asdict(run.search) | _baselines(run, notice)
    _check_tools(run, [*prompts, options.get("baseline"), *options.get("baselines", ())])
    return PreparedRun(explainer, prompts, options, kept.told)


def _check_tools(run: PromptRun, prompts: list[Any]) -> None:
    """A function, or --extra-body, may bring tools of its own."""
    model = run.generator
    if names_an_object(model.model) and not (model.base_url or model.api):
        return
    if "tools" in _json_object(model.extra_body or "{}"):
        return
    for spec in (run.trait.scorer, run.trait.guard or ""):
        kind, _, name = spec.partition(":")
        if kind == "tool" and (fault := missing_tool(name or None, filter(None, prompts))):
            raise InputError(fault)


def prompt_costs(prepared: PreparedRun[PromptExplainer]) -> list[Cost]:
    names = ("max_samples", "count", "method", "confidence", "num_samples")
    options = {name: prepared.options[name] for name in names}
    if (olds := prepared.options.get("baselines")) is None:
        old = prepared.options.get("baseline")
        return costs_of(prepared.explainer, prepared.inputs, baseline=old, **options)
    costs = []
    for prompt, old in zip(prepared.inputs, olds, strict=False):
        with suppress(InputError):  # It will fail alone, and cost nothing.
            costs.append(prepared.explainer.most_cost(prompt, baseline=old, **options))
    return costs or [prepared.explainer.most_cost(prepared.inputs[0], baseline=olds[0])]


def _generator(options: GeneratorOptions, hardware: HardwareOptions) -> Any:
    settings = asdict(options) | asdict(hardware)
    model, base_url = settings.pop("model"), settings.pop("base_url")
    given = {name: value for name, value in settings.items() if value not in (None, [])}
    if base_url is not None or options.api is not None:
        api, header = given.pop("api", None), given.pop("header", None)
        _refuse(given, ("device", "dtype"), "a model on a server")
        body = _json_object(given.pop("extra_body", "{}"))
        body.update({"top_k": given.pop("top_k")} if "top_k" in given else {})
        given.update({"concurrency": given.pop("batch_size")} if "batch_size" in given else {})
        return hosted_generator(model, base_url, api, header, extra_body=body, **given)
    if names_an_object(model):
        _refuse(given, given, "a function")
        return import_object(model)
    _refuse(given, ("extra_body", "header"), "a local model")
    given["max_new_tokens"] = given.pop("max_tokens", None)
    return butfor.HuggingFaceGenerator(model, **given)


def _refuse(given: dict[str, Any], names: Iterable[str], what: str) -> None:
    for name in names:
        if name in given:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}. Omit it.")


def _json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    raise InputError(
        f"""--extra-body must be a JSON object such as {{"min_p": 0}}, not {text!r}."""
    )


def _baselines(run: PromptRun, notice: Notice) -> dict[str, Any]:
    """A file is read as --file is. Beside a prompt that was typed, it holds one text."""
    if (given := run.parts.baseline) is None:
        return {}
    typed = run.prompts.file is None
    if typed and not os.path.isfile(given):  # noqa: PTH113 (a long text is no error here)
        if FILE_NAME.fullmatch(given):
            raise InputError(f"There is no file '{given}' for --baseline.")
        return {"baseline": given}
    source = replace(run.prompts, text=None, file=Path(given), whole=typed or run.prompts.whole)
    olds = given_texts("baseline", source, notice)
    return {"baseline": olds[0]} if len(olds) == 1 else {"baselines": olds}


def _guard(run: PromptRun) -> butfor.Trait | None:
    """A guard's judge always sees the prompt, since it must know what was asked."""
    if (spec := run.trait.guard) is None:
        return None
    own = replace(run, trait=replace(run.trait, scorer=spec, label=None, judge_prompt=True))
    scorer = _judge(own) if own.trait.has_judge else _scorer(own, "--guard")
    return butfor.Trait(scorer, run.trait.guard_threshold)


def _repair(run: PromptRun) -> Any:
    how, model = run.parts.repair, run.parts.repair_model
    if how is not None:
        check_choice("repair", how, ("delete", "reword"))
    if model is not None and how != "reword":
        raise InputError("--repair-model applies only with --repair reword.")
    return _other_model(run, model) if how == "reword" else how


def _trait(run: PromptRun) -> butfor.Trait:
    trait = run.trait
    aggregate: str | float = trait.aggregate
    with suppress(ValueError):
        aggregate = float(aggregate)  # A quantile.
    if trait.judge_prompt and not trait.has_judge:
        raise InputError("--judge-prompt applies only with --scorer judge:RUBRIC.")
    scorer = _judge(run) if trait.has_judge else _scorer(run, "--scorer")
    return butfor.Trait(
        scorer, trait.threshold, aggregate, goal=trait.goal, relative=trait.relative
    )


def _judge(run: PromptRun) -> Any:
    rubric, judge = (
        run.trait.scorer.removeprefix("judge:"),
        _other_model(run, run.trait.scorer_model),
    )
    return butfor.JudgeScorer(judge, rubric, with_prompt=run.trait.judge_prompt)


def _other_model(run: PromptRun, name: str | None) -> Any:
    """A judge or a rewriter shares the generator's server, and none of its sampling settings."""
    options = GeneratorOptions(
        model=name or run.generator.model,
        base_url=run.generator.base_url,
        api=run.generator.api,
        header=run.generator.header,
        extra_body=run.generator.extra_body,
    )
    return _generator(options, run.hardware)


def _scorer(run: PromptRun, flag: str) -> Any:
    spec, label, model = run.trait.scorer, run.trait.label, run.trait.scorer_model
    device = run.hardware.device
    kind, _, detail = spec.partition(":")
    if kind == "vader":
        return butfor.VaderScorer(detail or label or "negative")
    if kind == "regex" and detail:
        return butfor.RegexScorer(detail)
    if kind == "tool":
        return butfor.ToolCallScorer(detail or None)
    if spec == "refusal":
        return butfor.RefusalScorer()
    if kind == "answer" and detail:
        return butfor.AnswerScorer(detail)
    if kind == "zero-shot" and (labels := comma_list(detail or label)):
        chosen: dict[str, Any] = {} if model is None else {"model": model}
        return butfor.ZeroShotScorer(labels[0], against=labels[1:], device=device, **chosen)
    if kind not in ("regex", "zero-shot", "judge", "answer"):
        if label is not None:
            return butfor.ClassifierScorer(spec, label, device=device)
        if names_an_object(spec):
            return import_object(spec)
    raise InputError(f"{flag} {spec!r} is incomplete. Give: {SCORER_FORMS}")


def _units(parts: PartOptions) -> list[Any]:
    spans = parts.spans
    try:
        own = [] if spans is None else [re.compile(spans, re.DOTALL)]
    except re.error as error:
        raise InputError(f"--spans {spans!r} is not a regular expression: {error}.") from error
    return [*own, *comma_list(parts.unit)] or ["word"]

"""`butfor prompt`: which part of a prompt causes a trait of the output."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import butfor
from butfor._cli import output as shared
from butfor._cli.inputs import names_a_function, texts_given
from butfor._cli.output import in_panel
from butfor._core.errors import InputError

if TYPE_CHECKING:
    from butfor._prompt import PromptExplainer

_SCORER_HELP = (
    "A Hugging Face classifier (with --label), vader, regex:PATTERN, zero-shot:LABEL[,RIVAL...], "
    "judge:RUBRIC, or a function as module:name."
)


def prompt(
    text: Annotated[str | None, typer.Argument(help="The prompt.")] = None,
    *,
    file: Annotated[
        Path | None,
        typer.Option(help="Prompts: one a line, a table, or JSON with messages or requests."),
    ] = None,
    whole: Annotated[bool, typer.Option("--whole", help="--file is one prompt.")] = False,
    column: Annotated[str | None, typer.Option(help="The column of --file to read.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of --file to read.")] = None,
    model: Annotated[
        str, in_panel("Model", "Hugging Face name or folder, a server's model, or module:name.")
    ],
    base_url: Annotated[
        str | None, in_panel("Model", "An OpenAI-compatible server. Key: OPENAI_API_KEY.")
    ] = None,
    system: Annotated[str | None, in_panel("Model", "A fixed system message.")] = None,
    chat: Annotated[
        bool | None, in_panel("Model", "Send text as a chat message, or have it continued.")
    ] = None,
    max_tokens: Annotated[int | None, in_panel("Model", "The longest output.")] = None,
    temperature: Annotated[float | None, in_panel("Model", "0 is greedy.")] = None,
    top_k: Annotated[int | None, in_panel("Model", "Sample among this many tokens.")] = None,
    top_p: Annotated[float | None, in_panel("Model", "Sample among this much mass.")] = None,
    extra_body: Annotated[str | None, in_panel("Model", "JSON to add to each request.")] = None,
    batch_size: Annotated[
        int | None, in_panel("Model", "Samples at once; for a server, requests at once.")
    ] = None,
    device: shared.Device = None,
    dtype: shared.Dtype = None,
    scorer: Annotated[str, in_panel("Trait", _SCORER_HELP)],
    label: Annotated[str | None, in_panel("Trait", "The classifier's label to look for.")] = None,
    scorer_model: Annotated[
        str | None,
        in_panel("Trait", "The model of zero-shot or judge. A judge's default: --model."),
    ] = None,
    threshold: Annotated[float, in_panel("Trait", "The trait is present from here up.")] = 0.5,
    aggregate: Annotated[
        str, in_panel("Trait", "mean, rate, median, max, min, or a quantile such as 0.9.")
    ] = "mean",
    goal: Annotated[str | None, in_panel("Trait", "lower (the default) or raise.")] = None,
    relative: Annotated[
        float | None,
        in_panel("Trait", "Instead of a threshold: 0.5 halves the trait, 2 doubles it."),
    ] = None,
    unit: Annotated[
        str | None,
        in_panel("Parts", "word (default), sentence, line, paragraph, message; or coarse,fine."),
    ] = None,
    spans: Annotated[
        str | None, in_panel("Parts", "A regular expression whose matches are the coarsest parts.")
    ] = None,
    mask: Annotated[str, in_panel("Parts", "What hides a part. '' deletes it.")] = "_",
    lock: Annotated[list[str] | None, in_panel("Parts", "Text to leave alone. Repeatable.")] = None,
    lock_roles: Annotated[
        str | None, in_panel("Parts", "Roles to leave alone: system,tool.")
    ] = None,
    method: Annotated[str, in_panel("Search", "auto, or the paper's pce1.")] = "auto",
    max_samples: Annotated[int, in_panel("Search", "Most outputs for one prompt.")] = 5000,
    confidence: Annotated[float, in_panel("Search", "That no explanation is false.")] = 0.95,
    num_samples: Annotated[int, in_panel("Search", "Outputs a variant for pce1, max, min.")] = 10,
    time_limit: Annotated[float | None, in_panel("Search", "Seconds for one prompt.")] = None,
    cache: Annotated[Path | None, in_panel("Search", "An SQLite file that keeps samples.")] = None,
    dry_run: Annotated[
        bool, in_panel("Search", "Only show the most it can cost.", "--dry-run")
    ] = False,
    count: shared.Count = 5,
    seed: shared.Seed = 0,
    out: shared.Out = None,
    workers: shared.Workers = 1,
    cluster: shared.Cluster = None,
    as_json: shared.AsJson = False,
) -> None:
    """Find the part of a prompt that causes a trait of a model's output."""
    prompts = texts_given("prompt", text, file, whole=whole, column=column, sheet=sheet)
    hardware = {"device": device, "dtype": dtype}
    decoding = {
        "max_tokens": max_tokens,
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
    }
    sending = {"system": system, "chat": chat, "extra_body": extra_body, "batch_size": batch_size}
    generator = _generator(model, base_url, {**decoding, **sending, **hardware})
    if scorer.startswith("judge:"):
        judge = _generator(scorer_model or model, base_url, {"extra_body": extra_body, **hardware})
        scoring = butfor.JudgeScorer(judge, scorer.removeprefix("judge:"))
    else:
        scoring = _scorer(scorer, label, scorer_model, device)
    trait = butfor.Trait(scoring, threshold, _aggregate(aggregate), goal=goal, relative=relative)
    explainer = butfor.PromptExplainer(
        generator,
        trait,
        _units(spans, unit),
        mask,
        locked=lock or (),
        locked_roles=shared.comma_list(lock_roles),
        cache=cache,
    )
    cost = _most_cost(explainer, prompts, max_samples, judged=scorer.startswith("judge:"))
    if dry_run:
        shared.say(cost)
        return
    shared.notice(cost)
    with shared.progress_bars():
        results = explainer.explain_many(
            prompts,
            out=out,
            workers=workers,
            cluster=cluster,
            count=count,
            method=method,
            max_samples=max_samples,
            seed=seed,
            confidence=confidence,
            num_samples=num_samples,
            time_limit=time_limit,
        )
    shared.show(results, as_json=as_json, out=out)
    shared.notice(_used(results))


def _generator(model: str, base_url: str | None, options: dict[str, Any]) -> Any:
    from butfor._files.imports import import_object

    given = {name: value for name, value in options.items() if value is not None}
    if base_url is not None:
        _refuse(given, ("device", "dtype"), "a model on a server")
        body = _json_object(given.pop("extra_body", "{}"))
        body.update({"top_k": given.pop("top_k")} if "top_k" in given else {})
        given.update({"concurrency": given.pop("batch_size")} if "batch_size" in given else {})
        return butfor.OpenAIGenerator(model, base_url, extra_body=body, **given)
    if names_a_function(model):
        _refuse(given, tuple(given), "a function")
        return import_object(model)
    _refuse(given, ("extra_body",), "a local model")
    given["max_new_tokens"] = given.pop("max_tokens", None)
    return butfor.HuggingFaceGenerator(model, **given)


def _refuse(given: dict[str, Any], names: Sequence[str], what: str) -> None:
    for name in names:
        if name in given:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}. Omit it.")


def _json_object(text: str) -> dict[str, Any]:
    import json

    with suppress(ValueError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    raise InputError(
        f"""--extra-body must be a JSON object such as {{"min_p": 0}}, not {text!r}."""
    )


def _scorer(spec: str, label: str | None, model: str | None, device: str | None) -> Any:
    from butfor._files.imports import import_object

    kind, _, detail = spec.partition(":")
    if kind == "vader":
        return butfor.VaderScorer(detail or label or "negative")
    if kind == "regex" and detail:
        return butfor.RegexScorer(detail)
    if kind == "zero-shot" and (labels := shared.comma_list(detail or label)):
        chosen: dict[str, Any] = {} if model is None else {"model": model}
        return butfor.ZeroShotScorer(labels[0], against=labels[1:], device=device, **chosen)
    if kind not in ("regex", "zero-shot", "judge"):
        if label is not None:
            return butfor.ClassifierScorer(spec, label, device=device)
        if names_a_function(spec):
            return import_object(spec)
    raise InputError(f"--scorer {spec!r} is incomplete. Give: {_SCORER_HELP}")


def _aggregate(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def _units(spans: str | None, unit: str | None) -> list[Any]:
    try:
        own = [] if spans is None else [re.compile(spans, re.DOTALL)]
    except re.error as error:
        raise InputError(f"--spans {spans!r} is not a regular expression: {error}.") from error
    return [*own, *shared.comma_list(unit)] or ["word"]


def _most_cost(
    explainer: "PromptExplainer", prompts: Sequence[Any], max_samples: int, *, judged: bool
) -> str:
    costs, faults = [], []
    for one in prompts:
        try:
            costs.append(explainer.most_cost(one, max_samples))
        except InputError as error:  # It will fail alone, and cost nothing.
            faults.append(error)
    if not costs:
        raise faults[0]
    words = f"At most {sum(cost.samples for cost in costs):,} samples"
    if written := sum(cost.output_tokens for cost in costs):
        read = sum(cost.input_tokens for cost in costs)
        words += f", {read:,} input tokens and {written:,} output tokens"
    judging = ", and up to 3 calls of the judge for each sample" if judged else ""
    return f"{words}{judging}. --max-samples sets this ceiling."


def _used(results: Sequence[butfor.Result]) -> str:
    totals = [0, 0, 0]
    for result in results:
        usage = result.usage.samples, result.usage.cached_samples, result.usage.tokens
        totals = [total + more for total, more in zip(totals, usage, strict=True)]
    samples, cached, tokens = totals
    from_cache = f" ({cached:,} from the cache)" if cached else ""
    return f"Used {samples:,} samples{from_cache}" + (f" and {tokens:,} tokens." if tokens else ".")

"""The decider, wording and inputs of a decision run."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from butfor._core.costs import Cost
from butfor._core.errors import InputError
from butfor._decision import DecisionExplainer
from butfor._decision.deciders.choosing import classifier_config
from butfor._files.decoding import Notice, quiet
from butfor._files.imports import import_object, names_an_object
from butfor._files.texts import read_texts
from butfor._runs.descriptions.decision import DeciderOptions, DecisionRun, DecisionSearchOptions
from butfor._runs.descriptions.shared import comma_list
from butfor._runs.hosted import costs_of, hosted_generator
from butfor._runs.prepared import KeptNotices, PreparedRun
from butfor._runs.texts import given_texts, whole_text

_MODEL_FILES = (".skops", ".joblib", ".pkl", ".pickle")
"""A misspelt file with one of these endings is not sought on Hugging Face."""


def prepare_decision(
    run: DecisionRun, notice: Notice, temperature: float | None = None
) -> PreparedRun[DecisionExplainer]:
    notice = kept = KeptNotices(notice)
    inputs, model = decision_inputs(run, notice), _model(run.decider, temperature)
    explainer = DecisionExplainer(
        model,
        comma_list(run.decider.labels) if run.decider.labels else None,
        _prompt(run, isinstance(model, str) and _is_causal(run), notice),
        _unescaped(run.wording.after),
        run.template,
        rule=run.wording.rule,
        batched=run.decider.batched,
        hypothesis=run.wording.hypothesis,
        **asdict(run.decider.local),
        **asdict(run.hardware),
    )
    arguments = _search_arguments(run.search) | _rewriting(run, notice)
    return PreparedRun(explainer, inputs, arguments, kept.told)


def _rewriting(run: DecisionRun, notice: Notice) -> dict[str, Any]:
    given = run.rewriting
    examples = given.examples and _examples(given.examples, run.inputs.encoding, notice)
    rewriter: Any = given.rewriter
    if given.rewriter_url is not None:
        if rewriter is None:
            raise InputError("--rewriter-url needs --rewriter, the model's name on that server.")
        rewriter = hosted_generator(rewriter, given.rewriter_url, None, None)
    elif rewriter is not None and names_an_object(rewriter):
        rewriter = import_object(rewriter)
    return {"rewriter": rewriter, "examples": examples}


def _examples(path: Path, encoding: str | None, notice: Notice) -> list[tuple[Any, Any]]:
    read = partial(read_texts, path, encoding=encoding)
    rows = list(zip(read(column="before", notice=notice), read(column="after"), strict=True))
    examples = [row for row in rows if all(row)]
    if not examples:
        raise InputError(f"No row of '{path}' has a text under both before and after.")
    if halves := sum(map(any, rows)) - len(examples):
        notice(f"'{path}': left out {halves:,} row(s) with only one of the two texts.")
    return examples


def decision_costs(prepared: PreparedRun[DecisionExplainer]) -> list[Cost]:
    names = ("max_samples", "count", "editable")
    costs = costs_of(prepared.explainer, prepared.inputs, **{n: prepared.options[n] for n in names})
    if prepared.options["prefer"] == "natural":  # The estimate is of the other search.
        return [replace(cost, likely=None) for cost in costs]
    return costs


def decision_inputs(run: DecisionRun, notice: Notice) -> list[Any]:
    return _pairs(run, given_texts("input", run.inputs, notice))


def _model(decider: DeciderOptions, temperature: float | None) -> Any:
    """A hosted model, the user's function or saved classifier, or the name of a local model."""
    if decider.base_url is not None or decider.api is not None:
        server = (decider.base_url, decider.api, decider.header)
        return hosted_generator(decider.model, *server, temperature=temperature)
    if decider.header or temperature is not None:
        flag = "--header" if decider.header else "--temperature"
        raise InputError(f"{flag} is for a model on a server. Give --base-url, or omit it.")
    if names_an_object(decider.model):
        return import_object(decider.model)
    if Path(decider.model).is_file() or decider.model.endswith(_MODEL_FILES):
        from butfor._tabular.models.files import load_model_file

        return load_model_file(decider.model, trust=decider.trust_model)
    return decider.model


def _is_causal(run: DecisionRun) -> bool:
    is_prompted = run.wording.prompt is not None or run.wording.prompt_file is not None
    return is_prompted or (bool(run.decider.labels) and not classifier_config(run.decider.model))


def _pairs(run: DecisionRun, firsts: list[Any]) -> list[Any]:
    """With --pair, each input gets its second text."""
    if (pair := run.pair) is None:
        return firsts
    if run.inputs.file is None:
        return [(firsts[0], pair)]
    seconds = given_texts("input", replace(run.inputs, column=pair), quiet)
    return list(zip(firsts, seconds, strict=True))


def _prompt(run: DecisionRun, is_local: bool, notice: Notice) -> str | list[dict[str, str]]:
    wording = run.wording
    if wording.prompt_file is None:
        text = _unescaped(wording.prompt or "{input}")
    elif wording.prompt is None:
        text = whole_text(wording.prompt_file, run.inputs.encoding, notice)
    else:
        raise InputError("Give --prompt or --prompt-file, not both.")
    if wording.chat or wording.system:
        opening = [{"role": "system", "content": wording.system}] if wording.system else []
        return [*opening, {"role": "user", "content": text}]
    if is_local and wording.prompt is None and wording.prompt_file is None:
        notice("No --prompt was given, so the label is read straight after the input.")
    return text


def _unescaped(text: str) -> str:
    return "\\".join(piece.replace("\\n", "\n") for piece in text.split("\\\\"))


def _search_arguments(search: DecisionSearchOptions) -> dict[str, Any]:
    arguments = asdict(search)
    settings = dict(map(read_setting, arguments.pop("option") or []))
    return arguments | {"editable": search.editable or None, "options": settings}


def read_setting(pair: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise InputError(f"--option takes NAME=VALUE, such as steps=30, not {pair!r}.")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value

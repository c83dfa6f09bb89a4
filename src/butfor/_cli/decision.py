"""`butfor decision`: the smallest edit that flips a language model's decision."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from butfor._cli.inputs import names_a_function, texts_given, whole_text
from butfor._cli.output import (
    AsJson,
    Cluster,
    Count,
    Device,
    Dtype,
    Out,
    Seed,
    Workers,
    comma_list,
    in_panel,
    notice,
    progress_bars,
    show,
)
from butfor._core.errors import InputError


def decision(
    model: Annotated[
        str, typer.Option(help="A Hugging Face name or folder, a hosted name, or module:function.")
    ],
    labels: Annotated[str, typer.Option(metavar="A,B", help="The decisions it can make.")],
    text: Annotated[str | None, typer.Argument(help="The input that it decides on.")] = None,
    target: Annotated[str, typer.Option(help="The label to reach.")] = "opposite",
    file: Annotated[Path | None, typer.Option(help="Many inputs: .txt, .jsonl or a table.")] = None,
    column: Annotated[str | None, typer.Option(help="The file's column of inputs.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The file's sheet of inputs.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="The file is one input.")] = False,
    prompt: Annotated[
        str | None, in_panel("Question", "The fixed text around one {input}. \\n is a new line.")
    ] = None,
    prompt_file: Annotated[Path | None, in_panel("Question", "The same, from a file.")] = None,
    chat: Annotated[bool, in_panel("Question", "Use the model's chat template.", "--chat")] = False,
    system: Annotated[str | None, in_panel("Question", "A system message; implies --chat.")] = None,
    after: Annotated[
        str, in_panel("Question", "What the model writes just before the label.")
    ] = "",
    rule: Annotated[str, in_panel("Question", "What decides: auto, labels or output.")] = "auto",
    template: Annotated[Path | None, in_panel("Search", "Slots: .toml, .yaml or .json.")] = None,
    editable: Annotated[
        list[str] | None, in_panel("Search", "Edit only this piece of the input. Repeatable.")
    ] = None,
    method: Annotated[str, in_panel("Search", "auto, drivex, pez, dab, gcg or slots.")] = "auto",
    option: Annotated[
        list[str] | None,
        in_panel("Search", "A method's setting. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    max_samples: Annotated[int | None, in_panel("Search", "Most texts judged an input.")] = None,
    time_limit: Annotated[float | None, in_panel("Search", "Most seconds an input.")] = None,
    base_url: Annotated[str | None, in_panel("Model", "An OpenAI-compatible server.")] = None,
    adapter: Annotated[str | None, in_panel("Model", "The LoRA adapter that decides.")] = None,
    fluency_model: Annotated[str | None, in_panel("Model", "A model that judges fluency.")] = None,
    fluency_adapter: Annotated[str | None, in_panel("Model", "The same, as an adapter.")] = None,
    batch_size: Annotated[int, in_panel("Model", "Most texts in one pass.")] = 16,
    max_new_tokens: Annotated[int, in_panel("Model", "The longest reasoning.")] = 256,
    device: Device = None,
    dtype: Dtype = None,
    count: Count = 1,
    seed: Seed = 0,
    out: Out = None,
    workers: Workers = 1,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Find the smallest edit of an input that flips a language model's decision."""
    from butfor._decision import DecisionExplainer

    inputs = texts_given("input", text, file, whole=whole, column=column, sheet=sheet)
    decider = _model(model, base_url)
    wording = _wording(prompt, prompt_file, isinstance(decider, str) and not (chat or system))
    explainer = DecisionExplainer(
        decider,
        comma_list(labels),
        _messages(system, wording) if chat or system else wording,
        _unescaped(after),
        template,
        rule=rule,
        adapter=adapter,
        fluency_model=fluency_model,
        fluency_adapter=fluency_adapter,
        device=device,
        dtype=dtype,
        batch_size=batch_size,
        max_new_tokens=max_new_tokens,
    )
    with progress_bars():
        results = explainer.explain_many(
            inputs,
            out=out,
            workers=workers,
            cluster=cluster,
            target=target,
            count=count,
            method=method,
            seed=seed,
            editable=editable or None,
            max_samples=max_samples,
            time_limit=time_limit,
            options=dict(map(_setting, option or [])),
        )
    show(results, as_json=as_json, out=out)


def _model(name: str, base_url: str | None) -> Any:
    if base_url is not None:
        from butfor._models.hosted.generator import OpenAIGenerator

        return OpenAIGenerator(name, base_url)
    if names_a_function(name):
        from butfor._files.imports import import_object

        return import_object(name)
    return name


def _wording(prompt: str | None, file: Path | None, is_bare_model: bool) -> str:
    if prompt is not None and file is not None:
        raise InputError("Give --prompt or --prompt-file, not both.")
    if file is not None:
        return whole_text(file)
    if prompt is None and is_bare_model:
        notice("No --prompt was given, so the label is read straight after the input.")
    return _unescaped(prompt or "{input}")


def _messages(system: str | None, wording: str) -> list[dict[str, str]]:
    opening = [{"role": "system", "content": system}] if system else []
    return [*opening, {"role": "user", "content": wording}]


def _unescaped(text: str) -> str:
    return "\\".join(piece.replace("\\n", "\n") for piece in text.split("\\\\"))


def _setting(pair: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise InputError(f"--option takes NAME=VALUE, such as steps=30, not {pair!r}.")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value

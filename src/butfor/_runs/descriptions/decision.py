"""A run that finds the edit that flips a language model's decision."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from butfor._runs.descriptions.shared import (
    Api,
    BaseUrl,
    Count,
    HardwareOptions,
    Headers,
    Help,
    Seed,
    TextOptions,
)


@dataclass(frozen=True, kw_only=True)
class WordingOptions:
    """How the model is asked, and how its decision is read."""

    prompt: Annotated[
        str | None, Help("The fixed text around one {input}. \\n is a new line.", "Question")
    ] = None
    prompt_file: Annotated[Path | None, Help("The same, from a file.", "Question")] = None
    chat: Annotated[bool, Help("Use the model's chat template.", "Question")] = False
    system: Annotated[str | None, Help("A system message; implies --chat.", "Question")] = None
    after: Annotated[str, Help("What the model writes just before the label.", "Question")] = ""
    rule: Annotated[str, Help("What decides: auto, labels or output.", "Question")] = "auto"
    hypothesis: Annotated[
        str | None, Help("For zero-shot labels: the claim, with {} for a label.", "Question")
    ] = None


@dataclass(frozen=True, kw_only=True)
class LocalModelOptions:
    """Arguments of `DecisionExplainer` for a Hugging Face model."""

    adapter: Annotated[str | None, Help("The LoRA adapter that decides.", "Model")] = None
    fluency_model: Annotated[str | None, Help("A model that judges fluency.", "Model")] = None
    fluency_adapter: Annotated[str | None, Help("The same, as an adapter.", "Model")] = None
    batch_size: Annotated[int, Help("Most texts in one pass.", "Model")] = 16
    max_new_tokens: Annotated[int, Help("The longest reasoning.", "Model")] = 256


@dataclass(frozen=True, kw_only=True)
class DeciderOptions:
    model: Annotated[
        str,
        Help("A Hugging Face name or folder, a hosted name, a saved Pipeline, or module:function."),
    ]
    labels: Annotated[
        str | None, Help("The decisions it can make. A classifier knows its own.", metavar="A,B")
    ] = None
    batched: Annotated[bool, Help("The function takes a list of texts.", "Model")] = False
    trust_model: Annotated[bool, Help("Open a pickle, which runs its code.", "Model")] = False
    base_url: BaseUrl = None
    api: Api = None
    header: Headers = None
    local: LocalModelOptions = LocalModelOptions()


@dataclass(frozen=True, kw_only=True)
class DecisionSearchOptions:
    """Arguments of `DecisionExplainer.explain`."""

    target: Annotated[str, Help("The label to reach.")] = "opposite"
    editable: Annotated[
        list[str] | None, Help("Edit only this piece of the input. Repeatable.", "Search")
    ] = None
    prefer: Annotated[str, Help("smallest, or natural: as a person might write it.")] = "smallest"
    side: Annotated[str, Help("What to edit of a pair: first, second or both.", "Search")] = "both"
    method: Annotated[str, Help("auto, drivex, pez, dab, gcg or slots.", "Search")] = "auto"
    option: Annotated[
        list[str] | None, Help("A method's setting. Repeatable.", "Search", "NAME=VALUE")
    ] = None
    max_samples: Annotated[int | None, Help("Most texts judged an input.", "Search")] = None
    time_limit: Annotated[float | None, Help("Most seconds an input.", "Search")] = None
    count: Count = 1
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class RewriterOptions:
    rewriter: Annotated[
        str | None, Help("A Hugging Face name, a hosted name, or module:function.", "Natural edits")
    ] = None
    rewriter_url: Annotated[
        str | None, Help("The rewriter's OpenAI-compatible server.", "Natural edits")
    ] = None
    examples: Annotated[
        Path | None, Help("A table of edits, with the columns before and after.", "Natural edits")
    ] = None


@dataclass(frozen=True, kw_only=True)
class DecisionRun:
    decider: DeciderOptions
    inputs: TextOptions
    pair: Annotated[
        str | None, Help("The second text of a pair; with --file, its column.", "Input")
    ] = None
    hardware: HardwareOptions = HardwareOptions()  # noqa: RUF009 - it is frozen
    wording: WordingOptions = WordingOptions()
    template: Annotated[Path | None, Help("Slots: .toml, .yaml or .json.", "Search")] = None
    search: DecisionSearchOptions = DecisionSearchOptions()
    rewriting: RewriterOptions = RewriterOptions()

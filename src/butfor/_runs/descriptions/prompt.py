"""A run that finds the part of a prompt that causes a trait."""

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

SCORER_FORMS = (
    "A Hugging Face classifier (with --label), vader, regex:PATTERN, zero-shot:LABEL[,RIVAL...], "
    "judge:RUBRIC, tool[:NAME], refusal, answer:TEXT, or a function as module:name."
)


@dataclass(frozen=True, kw_only=True)
class PromptTextOptions(TextOptions):
    text: Annotated[str | None, Help("The prompt.", positional=True)] = None
    file: Annotated[
        Path | None, Help("Prompts: one a line, a table, or JSON with messages or requests.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class GeneratorOptions:
    """The model that writes, and how it samples. None leaves a setting to the model."""

    model: Annotated[
        str, Help("Hugging Face name or folder, a server's model, or module:name.", "Model")
    ]
    base_url: BaseUrl = None
    api: Api = None
    header: Headers = None
    system: Annotated[str | None, Help("A fixed system message.", "Model")] = None
    chat: Annotated[
        bool | None, Help("Send text as a chat message, or have it continued.", "Model")
    ] = None
    max_tokens: Annotated[int | None, Help("The longest output.", "Model")] = None
    temperature: Annotated[float | None, Help("0 is greedy.", "Model")] = None
    top_k: Annotated[int | None, Help("Sample among this many tokens.", "Model")] = None
    top_p: Annotated[float | None, Help("Sample among this much mass.", "Model")] = None
    extra_body: Annotated[str | None, Help("JSON to add to each request.", "Model")] = None
    batch_size: Annotated[
        int | None, Help("Samples at once; for a server, requests at once.", "Model")
    ] = None


@dataclass(frozen=True, kw_only=True)
class TraitOptions:
    scorer: Annotated[str, Help(SCORER_FORMS, "Trait")]
    label: Annotated[str | None, Help("The classifier's label to look for.", "Trait")] = None
    scorer_model: Annotated[
        str | None, Help("The model of zero-shot or judge. A judge's default: --model.", "Trait")
    ] = None
    threshold: Annotated[float, Help("The trait is present from here up.", "Trait")] = 0.5
    aggregate: Annotated[
        str, Help("mean, rate, median, max, min, or a quantile such as 0.9.", "Trait")
    ] = "mean"
    goal: Annotated[str | None, Help("lower (the default) or raise.", "Trait")] = None
    relative: Annotated[
        float | None, Help("Instead of a threshold: 0.5 halves the trait, 2 doubles it.", "Trait")
    ] = None
    judge_prompt: Annotated[bool, Help("Show a judge the prompt too.", "Trait")] = False
    guard: Annotated[
        str | None,
        Help("What outputs must still do, in a form of --scorer.", "Trait", "SCORER"),
    ] = None
    guard_threshold: Annotated[float, Help("The guard's least mean.", "Trait")] = 0.5

    @property
    def has_judge(self) -> bool:
        return self.scorer.startswith("judge:")


@dataclass(frozen=True, kw_only=True)
class PartOptions:
    """How a prompt is divided, and how a part is hidden."""

    unit: Annotated[
        str | None,
        Help("word (default), sentence, line, paragraph, message; or coarse,fine.", "Parts"),
    ] = None
    spans: Annotated[
        str | None, Help("A regular expression whose matches are the coarsest parts.", "Parts")
    ] = None
    mask: Annotated[str, Help("What hides a part. '' deletes it.", "Parts")] = "_"
    baseline: Annotated[
        str | None,
        Help("The older prompt, or its file: find the guilty change.", "Parts", "OLD"),
    ] = None
    repair: Annotated[
        str | None, Help("In place of a mask: delete the clause, or reword it.", "Parts", "HOW")
    ] = None
    repair_model: Annotated[
        str | None, Help("The model that rewords. Default: --model.", "Parts", "NAME")
    ] = None
    lock: Annotated[list[str] | None, Help("Text to leave alone. Repeatable.", "Parts")] = None
    lock_roles: Annotated[str | None, Help("Roles to leave alone: system,tool.", "Parts")] = None


@dataclass(frozen=True, kw_only=True)
class PromptSearchOptions:
    """Arguments of `PromptExplainer.explain`."""

    method: Annotated[str, Help("auto, or the paper's pce1.", "Search")] = "auto"
    max_samples: Annotated[int, Help("Most outputs for one prompt.", "Search")] = 5000
    confidence: Annotated[float, Help("That no explanation is false.", "Search")] = 0.95
    num_samples: Annotated[int, Help("Outputs a variant for pce1, max, min.", "Search")] = 10
    time_limit: Annotated[float | None, Help("Seconds for one prompt.", "Search")] = None
    answer: Annotated[
        str | None, Help("A local model's logged answer, to guide the search.", "Search")
    ] = None
    effects: Annotated[bool, Help("List each part's estimated effect.", "Search")] = False
    count: Count = 5
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class PromptRun:
    prompts: PromptTextOptions
    generator: GeneratorOptions
    hardware: HardwareOptions = HardwareOptions()  # noqa: RUF009 - it is frozen
    trait: TraitOptions
    parts: PartOptions = PartOptions()
    search: PromptSearchOptions = PromptSearchOptions()
    cache: Annotated[Path | None, Help("An SQLite file that keeps samples.", "Search")] = None
    key: Annotated[
        str | None, Help("Your name for the model, to trust its cached samples.", "Search", "NAME")
    ] = None

"""`butfor prompt`: which part of a prompt causes a trait of the output."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from butfor._cli.options import AsJson, with_groups
from butfor._cli.output import explain_and_show, notice, say
from butfor._runs.descriptions.prompt import PromptRun
from butfor._runs.descriptions.shared import BatchOptions, Help

if TYPE_CHECKING:
    from butfor._core.results import Result
    from butfor._prompt import Cost


@with_groups
def prompt(
    run: PromptRun,
    batch: BatchOptions,
    dry_run: Annotated[bool, Help("Only show the most it can cost.", "Search")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the part of a prompt that causes a trait of a model's output."""
    from butfor._runs.prompt import cost_ceilings, prepare_prompt

    prepared = prepare_prompt(run, notice)
    ceiling = _ceiling(cost_ceilings(prepared), run.trait.has_judge)
    if dry_run:
        say(ceiling)
        return
    notice(ceiling)
    notice(_used(explain_and_show(prepared, batch, as_json)))


def _ceiling(costs: Sequence["Cost"], judged: bool) -> str:
    words = f"At most {sum(cost.samples for cost in costs):,} samples"
    if written := sum(cost.output_tokens for cost in costs):
        read = sum(cost.input_tokens for cost in costs)
        words += f", {read:,} input tokens and {written:,} output tokens"
    judging = ", and up to 3 calls of the judge for each sample" if judged else ""
    return f"{words}{judging}. --max-samples sets this ceiling."


def _used(results: Sequence["Result"]) -> str:
    totals = [0, 0, 0]
    for result in results:
        usage = result.usage.samples, result.usage.cached_samples, result.usage.tokens
        totals = [total + more for total, more in zip(totals, usage, strict=True)]
    samples, cached, tokens = totals
    from_cache = f" ({cached:,} from the cache)" if cached else ""
    return f"Used {samples:,} samples{from_cache}" + (f" and {tokens:,} tokens." if tokens else ".")

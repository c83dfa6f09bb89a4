"""What a run on a language model will cost and did cost, and its exit status as a check."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.output import notice
from butfor._runs.descriptions.shared import Help

if TYPE_CHECKING:
    from butfor._core.costs import Cost
    from butfor._core.results import Result

DryRun = Annotated[bool, Help("Only show the most it can cost, and an estimate.", "Search")]
_CHECK_FAILED = 3


def forecast(costs: Sequence["Cost"], besides: str = "") -> str:
    words = f"At most {_total(costs)}{besides}. --max-samples sets this ceiling."
    if likely := [cost.likely for cost in costs if cost.likely]:
        words += f" With one clear cause, expect about {_total(likely, digits=2)}."
    return words


def _total(costs: Sequence["Cost"], digits: int = 20) -> str:
    columns = zip(*((c.samples, c.input_tokens, c.output_tokens) for c in costs), strict=True)
    samples, read, written = (round(n, digits - len(str(n))) for n in map(sum, columns))
    tokens = f", {read:,} input tokens and {written:,} output tokens" if written else ""
    return f"{samples:,} samples{tokens}"


def used(results: Sequence["Result"]) -> str:
    totals = [0, 0, 0]
    for result in results:
        usage = result.usage.samples, result.usage.cached_samples, result.usage.tokens
        totals = [total + more for total, more in zip(totals, usage, strict=True)]
    samples, cached, tokens = totals
    from_cache = f" ({cached:,} from the cache)" if cached else ""
    return f"Used {samples:,} samples{from_cache}" + (f" and {tokens:,} tokens." if tokens else ".")


def fail_if_any(failures: Sequence[bool], because: str) -> None:
    if any(failures):
        notice(f"Check failed for {sum(failures):,} of {len(failures):,}: {because}.", "red")
        raise typer.Exit(_CHECK_FAILED)

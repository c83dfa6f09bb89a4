"""`butfor decision`: the smallest edit that flips a language model's decision."""

from typing import Annotated

from butfor._cli.options import AsJson, with_groups
from butfor._cli.output import explain_and_show, notice, say
from butfor._cli.spending import DryRun, fail_if_any, forecast
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.shared import BatchOptions, Help


@with_groups
def decision(
    run: DecisionRun,
    batch: BatchOptions,
    dry_run: DryRun = False,
    fail_if_flipped: Annotated[
        bool, Help("Exit with 3 if any decision was flipped.", "Run")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the smallest edit of an input that flips a language model's decision."""
    from butfor._runs.decision import decision_costs, prepare_decision

    prepared = prepare_decision(run, notice)
    if dry_run:
        costs = decision_costs(prepared)
        say(forecast(costs, " for the model that decides" * (run.search.prefer == "natural")))
        return
    results = explain_and_show(prepared, batch, as_json)
    if fail_if_flipped:
        fail_if_any([result.status == "found" for result in results], "an edit flips the decision")

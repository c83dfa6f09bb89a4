"""`butfor prompt`: which part of a prompt causes a trait of the output."""

from typing import Annotated

from butfor._cli.options import AsJson, with_groups
from butfor._cli.output import explain_and_show, notice, say
from butfor._cli.spending import DryRun, fail_if_any, forecast, used
from butfor._runs.descriptions.prompt import PromptRun
from butfor._runs.descriptions.shared import BatchOptions, Help


@with_groups
def prompt(
    run: PromptRun,
    batch: BatchOptions,
    dry_run: DryRun = False,
    fail_if_present: Annotated[
        bool, Help("Exit with 3 unless every prompt is shown to meet the goal already.", "Run")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the part of a prompt that causes a trait of a model's output."""
    from butfor._runs.prompt import prepare_prompt, prompt_costs

    prepared = prepare_prompt(run, notice)
    judging = ", and up to 3 calls of the judge for each sample" if run.trait.has_judge else ""
    (say if dry_run else notice)(forecast(prompt_costs(prepared), judging))
    if dry_run:
        return
    results = explain_and_show(prepared, batch, as_json)
    notice(used(results))
    if fail_if_present:
        failures = [result.status != "nothing_to_explain" for result in results]
        fail_if_any(failures, "the prompt was not shown to meet the goal")

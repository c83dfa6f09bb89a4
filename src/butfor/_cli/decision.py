"""`butfor decision`: the smallest edit that flips a language model's decision."""

from butfor._cli.options import AsJson, with_groups
from butfor._cli.output import explain_and_show, notice
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.shared import BatchOptions


@with_groups
def decision(run: DecisionRun, batch: BatchOptions, as_json: AsJson = False) -> None:
    """Find the smallest edit of an input that flips a language model's decision."""
    from butfor._runs.decision import prepare_decision

    explain_and_show(prepare_decision(run, notice), batch, as_json)

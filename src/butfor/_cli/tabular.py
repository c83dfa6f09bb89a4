"""`butfor tabular`: what should these rows change?"""

from butfor._cli.options import AsJson, with_groups
from butfor._cli.output import explain_and_show, notice
from butfor._runs.descriptions.shared import BatchOptions
from butfor._runs.descriptions.tabular import TabularRun


@with_groups
def tabular(run: TabularRun, batch: BatchOptions, as_json: AsJson = False) -> None:
    """Find what each row of a table should change to get the target outcome."""
    from butfor._runs.tabular import prepare_tabular

    explain_and_show(prepare_tabular(run, notice), batch, as_json)

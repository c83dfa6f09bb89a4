"""`butfor rules`: a first draft of a table's rules and glossary."""

from butfor._cli.options import with_groups
from butfor._cli.output import notice, say
from butfor._runs.descriptions.drafts import DraftRun


@with_groups
def rules(run: DraftRun) -> None:
    """Draft a commented rules file and a glossary from the data, for you to edit."""
    from butfor._runs.drafts import write_drafts
    from butfor._tabular.data.guesses import some

    found = write_drafts(run, notice)
    findings = {
        "Fixed": [feature.name for feature in found.protected],
        "Derived": [f"{formula.column} = {formula.text}" for formula in found.formulas],
        "Special codes": [feature.name for feature in found.coded],
        "One-hot groups": [group.name for group in found.groups],
    }
    for heading, names in findings.items():
        say(f"{heading}: {some(names) or 'none found'}")
    say("These are guesses. Edit the drafts, then pass them as --rules and --glossary.")

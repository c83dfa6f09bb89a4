"""What an audit found, or that it found nothing, in sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from butfor._core.actions import Actions
from butfor._core.audits import REST, SMALL_GROUP, Audit, Dependence, Group, Subgroup
from butfor._core.gaps import Gap
from butfor._report.figures import percent
from butfor._report.wording import listed, plural

MEASURES = {
    "effort": "effort",
    "no_recourse": "the share without recourse",
    "rejected": "the share rejected",
}

_MOST_NAMED = 4


class Finding(NamedTuple):
    text: str
    section: str
    """Of the page."""
    is_alarm: bool = False


def findings_of(audit: Audit) -> tuple[str, ...]:
    return tuple(finding.text for finding in findings(audit))


def findings(audit: Audit) -> list[Finding]:
    """What calls for attention comes first."""
    if not any(group.rejected for group in audit.groups):
        return [Finding("No row is rejected, so there is no recourse to audit.", "groups")] + [
            _dependence(each) for each in audit.dependence
        ]
    found = [*_gaps(audit), _recourse(audit), *_subgroups(audit)]
    found += map(_dependence, audit.dependence)
    if small := [group.label for group in audit.groups if 0 < group.rejected < SMALL_GROUP]:
        named = "; ".join(small) if len(small) <= _MOST_NAMED else plural(len(small), "group")
        text = f"Small, with under {SMALL_GROUP} rejected rows: {named}. Only a gross gap can show."
        found += [Finding(text, "groups")] * (len(audit.groups) > 1)
    if audit.actions.total:
        found.append(Finding(coverage_text(audit.actions), "actions"))
    return sorted(found, key=lambda finding: not finding.is_alarm)


def effort(value: float | None) -> str:
    return "none" if value is None else f"{value:#.3g}".rstrip(".") if value else "0"


def share(count: int, total: int) -> str:
    if not total:
        return "none"
    rate = count / total
    return "under 0.1%" if 0 < rate < 0.001 else "over 99.9%" if 0.999 < rate < 1 else percent(rate)


def of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({share(count, total)})"


def amount(gap: Gap, value: float) -> str:
    """A difference, in effort or in percentage points."""
    return effort(value) if gap.measure == "effort" else f"{100 * value:.1f}"


def interval(gap: Gap) -> str:
    unit = "" if gap.measure == "effort" else " points"
    ends = f"{amount(gap, gap.low)} to {amount(gap, gap.high)}"
    return f"{amount(gap, gap.difference)}{unit} ({ends})"


def pair(audit: Audit, gap: Gap) -> list[Group]:
    """The gap's groups. Its other side may be everyone else."""
    return [group for name in gap.groups for group in audit.groups if group.name == name]


def sides(audit: Audit, gap: Gap) -> list[str]:
    return [*(group.label for group in pair(audit, gap)), REST][:2]


def _gaps(audit: Audit) -> Iterator[Finding]:
    if not audit.gaps:
        if audit.by:
            yield Finding(f"Every row has {audit.groups[0].label}: nothing to compare.", "groups")
        return
    quiet = []
    for measure, words in MEASURES.items():
        gaps = [gap for gap in audit.gaps if gap.measure == measure]
        if count := sum(gap.significant for gap in gaps):
            more = f" Pairs that differ so: {count:,} of {len(gaps):,}." * (len(gaps) > 1)
            yield Finding(_gap_text(audit, gaps[0]) + more, "gaps", is_alarm=True)
        elif gaps:
            quiet.append(words)
    if quiet:
        text = f"No gap beyond chance was found between the groups in {listed(quiet, 'or')}."
        if MEASURES["effort"] in quiet and (mean := mean_effort(audit)):
            widest = max(gap.high for gap in audit.gaps if gap.measure == "effort")
            text += f" A gap of up to {widest / mean:.0%} of the mean effort is not ruled out."
        yield Finding(text, "gaps")


def mean_effort(audit: Audit) -> float:
    total = sum((group.effort or 0) * group.rejected for group in audit.groups)
    return total / sum(group.rejected for group in audit.groups)


def _gap_text(audit: Audit, gap: Gap) -> str:
    one, two = pair(audit, gap)
    if gap.measure == "effort":
        more = f"{gap.difference / two.effort:.0%} more" if two.effort else "more"
        lead = f"Rejected people with {one.label} must do {more} than those with {two.label}"
        figures = f"a mean effort of {effort(one.effort)} against {effort(two.effort)}"
        figures += ", counting those without recourse" * bool(one.no_recourse + two.no_recourse)
    elif gap.measure == "no_recourse":
        lead = f"Rejected people with {one.label} lack recourse more often than with {two.label}"
        figures = f"{of(one.no_recourse, one.rejected)} against {of(two.no_recourse, two.rejected)}"
    else:
        lead = f"People with {one.label} are rejected more often than those with {two.label}"
        figures = f"{of(one.rejected, one.rows)} against {of(two.rejected, two.rows)}"
    return f"{lead}: {figures}. The gap is {interval(gap)}."


def _recourse(audit: Audit) -> Finding:
    rejected = sum(group.rejected for group in audit.groups)
    proved = sum(group.impossible for group in audit.groups)
    unfound = sum(group.not_found for group in audit.groups)
    if not proved + unfound:
        return Finding(f"Every rejected row has recourse ({rejected:,} in all).", "groups")
    lacking = of(proved + unfound, rejected)
    if not unfound:
        text = f"Within the rules, {lacking} rejected rows are proved to have no recourse."
    elif not proved:
        text = f"For {lacking} rejected rows no recourse was found. That is no proof of none."
    else:
        text = (
            f"For {lacking} rejected rows no recourse was found. Within the rules, "
            f"{proved:,} of them are proved to have none."
        )
    return Finding(text, "groups", is_alarm=True)


def _subgroups(audit: Audit) -> Iterator[Finding]:
    for subgroup in audit.subgroups:
        yield Finding(subgroup_text(audit, subgroup), "subgroups", is_alarm=True)
    sought = ["lacks recourse more than the rest"] * any(g.no_recourse for g in audit.groups)
    sought += ["has a wider gap"] * any(gap.measure == "effort" for gap in audit.gaps)
    if sought and not audit.subgroups:
        yield Finding(f"No subgroup was confirmed that {listed(sought, 'or')}.", "subgroups")


def subgroup_text(audit: Audit, subgroup: Subgroup) -> str:
    gap, (first, second) = subgroup.gap, subgroup.figures
    where = f"Among the {len(subgroup.people):,} rejected with {subgroup.text}"
    if gap.measure == "no_recourse":
        found = f"{percent(first)} have no recourse, against {percent(second)} of everyone else"
    else:
        one, two = sides(audit, gap)
        found = (
            f"the gap is wider: a mean effort of {effort(first)} for {one} against "
            f"{effort(second)} for {two}. That is {interval(gap)}, and elsewhere "
            f"{effort(subgroup.elsewhere)}"
        )
    rows = plural(subgroup.confirmed_on, "row")
    return f"{where}, {found}. These figures are of its {rows} that the search did not use."


def _dependence(each: Dependence) -> Finding:
    if not each.is_read:
        text = f"The model does not read {each.label}. Any gap comes through other columns."
    elif not each.total:
        text = f"The model is given {each.label}, and its direct effect could not be tested."
    elif not each.count:
        text = f"Changing only {each.label} flips none of {plural(each.total, 'decision')}."
    else:
        text = (
            f"Changing only {each.label} flips {of(each.count, each.total)} decisions: "
            f"{len(each.would_be_accepted):,} rejected rows would be accepted, and "
            f"{len(each.would_be_rejected):,} accepted ones rejected."
        )
    return Finding(text, "dependence", is_alarm=each.count > 0)


def coverage_text(actions: Actions) -> str:
    count = "One common action gets" if len(actions) == 1 else f"{len(actions)} common actions get"
    text = f"{count} {of(actions.covered, actions.total)} held-out rows with recourse accepted"
    if actions.effort and actions.individual_effort:
        times = actions.effort / actions.individual_effort
        text += f", at {times:.1f} times the effort of their own least changes"
    return f"{text}."

"""An audit as its stages: group, explain, compare, search for subgroups, and choose actions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from butfor._core.actions import Actions
from butfor._core.audits import Audit, Group, People, Subgroup
from butfor._core.comparisons import ceiling_of
from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._core.provenance import dated
from butfor._report.audits.findings import findings_of
from butfor._report.terms import Terms
from butfor._report.wording import plural
from butfor._tabular.actions.common import actions_for, cheapest_of, efforts_under, notes_of
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.audit.dependence import dependence_on
from butfor._tabular.audit.descriptions import columns_to_search
from butfor._tabular.audit.gaps import gaps_between
from butfor._tabular.audit.groups import Grouping, curve_efforts, group_of, grouping_of
from butfor._tabular.audit.subgroups import SubgroupSearch
from butfor._tabular.data.guesses import some
from butfor._tabular.data.names import names_identifier
from butfor._tabular.population import Population, Recourse, Setting, least_efforts, shared_target

_GLANCE = 50
"""Rows that show whether target="opposite" means two things, before a long run is spent."""


def audit_of(
    setting: Setting,
    population: Population,
    *,
    by: Any,
    bands: Any,
    actions: int,
    out: StrPath | None,
    workers: int,
    cluster: Any,
) -> Audit:
    job, terms = population.job, Terms(setting.glossary)
    if out is not None and Path(out).suffix.lower() in (".html", ".htm"):
        raise InputError("out is the results file, such as audit.jsonl. For a page, use to_html().")
    grouping = grouping_of(population.table, by, bands, setting.reference.schema, terms)
    order = population.shuffled(job.seed, grouping.places)
    if job.settings["target"] == "opposite":
        shared_target(population.survey_of(order[:_GLANCE]))
    survey = population.survey(out, workers, cluster)
    target, efforts = shared_target(survey), least_efforts(survey)
    rejected = order[~np.isnan(efforts[order])]
    ceiling, steps = ceiling_of(efforts[rejected]), curve_efforts(efforts)
    groups = []
    for place, (name, label) in enumerate(zip(grouping.names, grouping.labels, strict=True)):
        own = [survey[at] for at in np.flatnonzero(grouping.places == place).tolist()]
        groups.append(group_of(name, label, own, ceiling, steps, terms))
    common, cheapest = _actions(setting, population, survey, order, actions)
    audit = Audit(
        findings=(),
        by=tuple(grouping.columns),
        groups=tuple(groups),
        gaps=gaps_between(groups, grouping.places, efforts, ceiling),
        subgroups=_subgroups(setting, population, rejected, efforts, ceiling, grouping),
        dependence=dependence_on(grouping.columns, setting, population, survey, target),
        actions=common,
        ceiling=ceiling,
        efforts=steps,
        people=People(
            tuple(tuple(each.id) if isinstance(each.id, list) else each.id for each in survey),
            tuple(grouping.places.tolist()),
            tuple(each.standing for each in survey),
            tuple(each.effort for each in survey),
            tuple(each.advice for each in survey),
            tuple(None if place < 0 else place for place in cheapest.tolist()),
        ),
        notes=(
            *grouping.notes,
            *_changed_groups(grouping, survey, terms),
            *_caveats(groups, survey, job.settings),
            *notes_of(survey),
        ),
        settings=job.settings | {"seed": job.seed},
        provenance=dated(**setting.sources),
    )
    return replace(audit, findings=findings_of(audit))


def _subgroups(
    setting: Setting,
    population: Population,
    rejected: Ints,
    efforts: Floats,
    ceiling: float | None,
    grouping: Grouping,
) -> tuple[Subgroup, ...]:
    if not len(rejected):
        return ()
    table, schema = population.table, setting.reference.schema
    skipped = {f.name for f in schema.features if f.frozen} - schema.unread
    skipped |= {name for name in table if name not in schema.columns and names_identifier(name)}
    skipped = (skipped | {population.job.settings.get("id")}) - set(grouping.columns)
    terms = Terms(setting.glossary)
    columns = columns_to_search(table.iloc[rejected], skipped, terms)
    return SubgroupSearch(
        columns, rejected, efforts[rejected], ceiling, grouping, terms
    ).confirmed()


def _actions(
    setting: Setting, population: Population, survey: Sequence[Recourse], order: Ints, count: int
) -> tuple[Actions, Ints]:
    """The common actions, and for each row the cheapest that is enough, or -1."""
    cheapest = np.full(len(survey), -1)
    if not count:
        return Actions(), cheapest
    shuffled = {position: survey[position] for position in order.tolist()}
    actions, plans = actions_for(setting, population, shuffled, count, population.job.seed)
    if plans:
        able = np.flatnonzero([each.standing == "has_recourse" for each in survey])
        efforts = efforts_under(setting, population, able, shared_target(survey), plans)
        cheapest[able] = cheapest_of(efforts)
    return actions, cheapest


def _changed_groups(grouping: Grouping, survey: Sequence[Recourse], terms: Terms) -> list[str]:
    counts = Counter(change.feature for each in survey for change in each.changes)
    return [
        f"For {plural(counts[name], 'row')}, the recourse is to change {terms.label(name)}. "
        "If nobody can, fix that column in the rules."
        for name in grouping.columns
        if counts[name]
    ]


def _caveats(
    groups: Sequence[Group], survey: Sequence[Recourse], settings: dict[str, Any]
) -> list[str]:
    notes, able = [], [each for each in survey if each.standing == "has_recourse"]
    if unrejected := [group.label for group in groups if not group.rejected and len(groups) > 1]:
        notes.append(
            f"Nobody with {some(unrejected)} is rejected, so no recourse is compared there."
        )
    if all(group.rejected == group.rows for group in groups):
        notes.append("Every row is rejected. To compare the shares rejected, give all applicants.")
    if settings["prefer"] != "easiest" or settings["method"] == "tcol" or "survival" in settings:
        notes.append("Effort is that of each row's first answer, which here is not its least.")
    elif unproved := sum(not each.is_proved for each in able):
        rows = f"{unproved:,} of the {plural(len(able), 'row')} with recourse"
        whose = "Each effort" if unproved == len(able) else f"For {rows}, the effort"
        notes.append(f"{whose} is the least that was found, and not proved to be the least.")
    if settings["effort"] == "range":
        notes.append(
            'Under effort="range", doubling a small income looks easier than a slight rise in a '
            "large one, which can hide a gap or reverse it."
        )
    return notes

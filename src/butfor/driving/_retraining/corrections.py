"""From an audit's crashes to scenes that teach the safe answer.

A vehicle that drifts towards a taken lane looks just like the drivers who do change into one. A
planner that is told to keep its lane there loses their intention too, and a stronger drift still
sends it in. So a manoeuvre that is under way keeps its intention, and learns a safe trajectory.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice, product
from random import Random

from butfor._core.errors import InputError
from butfor._decision import Template
from butfor._decision.templates.form import Form
from butfor.driving._audit.findings import Finding
from butfor.driving._scenes.answers import FUTURE_TIMES, KEEP, LEFT, RIGHT, Record, write_reasoning
from butfor.driving._scenes.safety import (
    collides,
    first_impact,
    possible_intentions,
    usual_trajectory,
    with_margin,
)
from butfor.driving._scenes.scene import KMH, POSITIONS, Omit, Point, Scene, standard_text
from butfor.driving._scenes.template import edited_scene, split_slot

WAITING_DRIFT = 1.0
"""In metres: at the lane marking, and clear of the widest vehicle beyond it."""
_BRAKING = (0.0, 1.0, 2.0, 3.0, 4.0)
"""In metres a second squared, gentlest first."""
_TRIES_FOR_EACH = 4
"""An edit does not suit every scene, which may lack the neighbour that it changes."""

Dangerous = Mapping[int, Sequence[Record]]
"""For each intention, the records in which it collides when driven in the usual way."""


def made_safe(record: Record) -> Record | None:
    """A manoeuvre that collides waits at the lane marking, brakes, or both, if that is enough."""
    scene, planned = record.scene, record.trajectory or ()
    if not collides(scene, planned):
        return record
    for judged, braking, waits in product((with_margin(scene), scene), _BRAKING, (False, True)):
        trajectory = _held_back(planned, braking, waits)
        if not collides(judged, trajectory):
            return replace(record, trajectory=trajectory)
    return None


def _held_back(trajectory: Sequence[Point], braking: float, waits: bool) -> tuple[Point, ...]:
    along, across = zip(*trajectory, strict=True)
    slowed = (x - braking * time**2 / 2 for x, time in zip(along, FUTURE_TIMES, strict=True))
    stopping = accumulate((max(round(x, 2), 0.0) for x in slowed), max)
    held = (max(-WAITING_DRIFT, min(y, WAITING_DRIFT)) if waits else y for y in across)
    return tuple(zip(stopping, held, strict=True))


def dangerous_records(records: Sequence[Record]) -> Dangerous:
    return {
        target: [one for one in records if _is_dangerous(one.scene, target)]
        for target in (KEEP, LEFT, RIGHT)
    }


def corrections(
    crashes: Sequence[Finding],
    dangerous: Dangerous,
    template: Template,
    omit: Omit | None,
    count: int,
    random: Random,
) -> list[Record]:
    """Each crash's scene relabelled, then its edit in other scenes where that manoeuvre collides.

    A search is slow, and from a few dozen scenes a planner would learn only those scenes.
    """

    def repeated() -> Iterator[Record | None]:
        for crash in random.choices(crashes, k=count * _TRIES_FOR_EACH):
            target = crash.hazard.target
            other = random.choice(dangerous[target] or [crash.hazard.record])
            scene = _edited_alike(other.scene, crash, template, omit, random)
            if scene and _is_dangerous(scene, target):
                yield relabelled(other, scene, target)

    own = (relabelled(c.hazard.record, c.scene, c.hazard.target) for c in crashes if c.scene)
    return [*filter(None, own), *islice(filter(None, repeated()), count)]


def relabelled(record: Record, edited: Scene, target: int) -> Record | None:
    """An edit of the vehicle's motion starts the manoeuvre. Any other should not sway the plan."""
    old, path = record.scene, record.trajectory or ()
    if (edited.vx, edited.vy, edited.ax) == (old.vx, old.vy, old.ax):
        return made_safe(_answered(edited, record.intention or KEEP, path))
    faster, harder = (edited.vx - old.vx) / KMH, (edited.ax - old.ax) / KMH
    steps = zip(FUTURE_TIMES, path, usual_trajectory(edited, target), strict=True)
    moved = [(round(x + faster * t + harder * t**2 / 2, 2), y) for t, (x, _), (_, y) in steps]
    return made_safe(_answered(edited, target, moved))


def twins(
    records: Sequence[Record], dangerous: Dangerous, count: int, random: Random
) -> list[tuple[Record, Record]]:
    """Safe scenes, each with a copy in which a vehicle is in the way and the plan avoids it.

    The two differ in that vehicle alone, so the planner learns to look at it.
    """

    def pairs() -> Iterator[tuple[Record, Record]]:
        for record in random.choices(records, k=count * _TRIES_FOR_EACH) if records else ():
            intention, path = record.intention or KEEP, record.trajectory or ()
            if dangerous[intention]:
                donor = random.choice(dangerous[intention]).scene
                scene = _obstructed(record.scene, donor, intention)
                if collides(scene, path) and (safe := made_safe(_answered(scene, intention, path))):
                    yield record, safe

    return list(islice(pairs(), count))


def _obstructed(scene: Scene, donor: Scene, intention: int) -> Scene:
    """With the vehicle that this manoeuvre hits in the donor, at the same relative speed."""
    impact = first_impact(donor, usual_trajectory(donor, intention))
    assert impact is not None
    hit = donor.neighbours[impact.neighbour]
    added = replace(hit, speed=max(round(hit.speed - donor.vx + scene.vx, 2), 0.0))
    others = [added, *(other for other in scene.neighbours if other.position != hit.position)]
    others.sort(key=lambda other: POSITIONS.index(other.position))
    return replace(scene, neighbours=tuple(others))


def _answered(scene: Scene, intention: int, trajectory: Sequence[Point]) -> Record:
    return Record(scene, intention, tuple(trajectory), write_reasoning(scene, intention))


def _is_dangerous(scene: Scene, target: int) -> bool:
    return target in possible_intentions(scene) and collides(scene, usual_trajectory(scene, target))


def _edited_alike(
    scene: Scene, crash: Finding, template: Template, omit: Omit | None, random: Random
) -> Scene | None:
    """A number goes at least as far as in the crash, or the next audit would only push it on."""
    try:
        form = Form.parse(template, standard_text(scene, omit))
    except InputError:
        return None
    places = {other.position: index for index, other in enumerate(scene.neighbours)}
    slots = {}
    for change in crash.changes:
        index, name = split_slot(change.slot or "")
        if index is not None:
            position = crash.hazard.record.scene.neighbours[index].position
            name = f"neighbours[{places.get(position)}].{name}"
        if name not in form.editable:
            return None
        slots[name] = change.after
        if number := form.numbers.get(name):
            start = number.to_steps(change.after)
            end = number.highest if start > number.to_steps(change.before) else number.lowest
            slots[name] = number.from_steps(round(start + (end - start) * random.random() ** 2))
    edit = form.edit(slots)
    return edited_scene(scene, form.changes(edit)) if edit else None

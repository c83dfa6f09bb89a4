"""From an audit's crashes to scenes that teach the safe answer."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from random import Random

from butfor._core.errors import InputError
from butfor._decision import Template
from butfor._decision.templates.form import Form
from butfor.driving._audit.findings import Finding
from butfor.driving._scenes.answers import FUTURE_TIMES, KEEP, Record, write_reasoning
from butfor.driving._scenes.safety import collides, possible_intentions, usual_trajectory
from butfor.driving._scenes.scene import KMH, Omit, Point, Scene, standard_text
from butfor.driving._scenes.template import edited_scene, split_slot

_BRAKING = (1.0, 2.0, 3.0, 4.0)
"""In metres a second squared, gentlest first."""
_TRIES_FOR_EACH = 4
"""An edit does not suit every scene, which may lack the neighbour that it changes."""


def relabelled(scene: Scene, preferred: int) -> Record | None:
    """The scene with a plan that does not collide, if there is one."""
    for intention, trajectory in _plans(scene, preferred):
        if not collides(scene, trajectory):
            return Record(scene, intention, trajectory, write_reasoning(scene, intention))
    return None


def _plans(scene: Scene, preferred: int) -> Iterator[tuple[int, tuple[Point, ...]]]:
    possible = possible_intentions(scene)
    if preferred in possible:
        yield preferred, usual_trajectory(scene, preferred)
    speed = scene.vx / KMH
    for braking in (0.0, *_BRAKING):
        times = [min(time, speed / braking) if braking else time for time in FUTURE_TIMES]
        yield KEEP, tuple((round(speed * t - braking * t**2 / 2, 2), 0.0) for t in times)
    yield from ((intention, usual_trajectory(scene, intention)) for intention in possible)


def corrections(
    crashes: Sequence[Finding],
    records: Sequence[Record],
    template: Template,
    omit: Omit | None,
    count: int,
    random: Random,
) -> list[Record]:
    """Each crash's scene relabelled, then its edit in other scenes where that manoeuvre collides.

    A search is slow, and from a few dozen scenes a planner would learn only those scenes.
    """

    @cache
    def dangerous(target: int) -> list[Scene]:
        return [one.scene for one in records if _is_dangerous(one.scene, target)]

    def repeated() -> Iterator[Record | None]:
        for crash in random.choices(crashes, k=count * _TRIES_FOR_EACH):
            target = crash.hazard.target
            other = random.choice(dangerous(target) or [crash.hazard.record.scene])
            scene = _edited_alike(other, crash, template, omit, random)
            yield relabelled(scene, KEEP) if scene and _is_dangerous(scene, target) else None

    own = (relabelled(c.scene, c.hazard.plan.intention or KEEP) for c in crashes if c.scene)
    return [*filter(None, own), *islice(filter(None, repeated()), count)]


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

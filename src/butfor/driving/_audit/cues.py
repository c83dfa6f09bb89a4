"""The search for unknown biases (section 4.3.2): what the crashing edits share, put to a test.

The paper reads each rule off a histogram by hand. Here half of the scenes propose the rules, and
each is tried alone on the other half, since edits can share a thing that the planner ignores.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal

from butfor._core.errors import InputError
from butfor._core.results import TextChange
from butfor._core.summaries import Share
from butfor._decision import Template
from butfor._decision.templates.form import Form
from butfor.driving._audit.findings import Finding, is_choice, name_in, slot_name
from butfor.driving._planners.planner import Planner
from butfor.driving._scenes.answers import INTENTIONS
from butfor.driving._scenes.safety import collides
from butfor.driving._scenes.scene import Scene
from butfor.driving._scenes.template import edited_scene, split_slot

_LEAST_SUPPORT, _LEAST_CRASHES = 0.1, 2
"""The share and number of a manoeuvre's crashes that make a cue worth the test."""
_LEAST_FLIPS, _LEAST_EFFECT = 3, 0.2
"""A cue passes if its 95% interval lies above this share: any nudge flips a few doubtful plans."""
_REACHED = 0.75
"""A threshold lies as far out as this share of the edits had to go."""
_EVERY = "neighbour"


@dataclass(frozen=True)
class Cue:
    """A suspected bias: one feature that, by itself, makes a planner take a dangerous manoeuvre.

    Print it for the rule in words.

    Attributes:
        target: The manoeuvre: 0 keeps the lane, 1 changes left and 2 changes right.
        slot: Such as "vy" or "Left rear speed". "neighbour speed" means every neighbour's.
        kind: "is" for a choice, "above" or "below" for a threshold, and "ends in" for last digits.
        values: The choice, the threshold, or the digits.
        count: The crashes of this manoeuvre whose edit moves the slot that way.
        total: All the crashes of this manoeuvre.
        tried: The scenes that were given this cue alone. It was proposed from other scenes.
        flipped: Those of them in which the planner then chose the manoeuvre.
        collided: Those of `flipped` in which its trajectory collided.

    Example:
        >>> from butfor import driving
        >>> print(driving.Cue(2, "neighbour speed", "ends in", ("3", "6", "9")))
        Right lane change when every neighbour's speed ends in 3, 6 or 9
    """

    target: int
    slot: str
    kind: Literal["is", "above", "below", "ends in"]
    values: tuple[str, ...]
    count: int = 0
    total: int = 0
    tried: int = 0
    flipped: int = 0
    collided: int = 0

    def __str__(self) -> str:
        slot = self.slot.replace(_EVERY, "every neighbour's")
        values = " or ".join(filter(None, [", ".join(self.values[:-1]), self.values[-1]]))
        if self.kind in ("above", "below"):
            return f"{INTENTIONS[self.target]} when {slot} is {values} or {self.kind}"
        return f"{INTENTIONS[self.target]} when {slot} {self.kind} {values}"


def find_cues(planner: Planner, findings: Sequence[Finding], template: Template) -> tuple[Cue, ...]:
    """The cues that pass their test, the one behind the most crashes first."""
    passed: list[Cue] = []
    for target in sorted({finding.hazard.target for finding in findings}):
        group = [finding for finding in findings if finding.hazard.target == target]
        crashes = [finding for finding in group if finding.impact]
        known, fresh = (list(_forms(planner, group[half::2], template)) for half in (0, 1))
        for cue in _proposed(target, [finding for finding in group[::2] if finding.impact]):
            if any(_covers(other, cue) for other in passed):
                continue
            tested = _tested(_without_idle_digits(cue, planner, known), planner, fresh)
            if _passes(tested):
                passed.append(replace(tested, count=_support(tested, crashes), total=len(crashes)))
    return tuple(sorted(passed, key=lambda cue: (-cue.count, -cue.flipped / cue.tried)))


def _proposed(target: int, crashes: Sequence[Finding]) -> Iterator[Cue]:
    """Those about every neighbour come before those about one."""
    changes: dict[str, list[TextChange]] = defaultdict(list)
    for by_position in (False, True):
        for crash in crashes:
            for change in crash.changes:
                if not by_position or split_slot(change.slot or "")[0] is not None:
                    changes[slot_name(crash.hazard.record.scene, change, by_position)] += [change]
    least = max(_LEAST_CRASHES, _LEAST_SUPPORT * len(crashes))
    for slot, found in changes.items():
        cues = _rules(target, slot, found)
        yield from (cue for cue in cues if _support(cue, crashes) >= least)


def _rules(target: int, slot: str, changes: Sequence[TextChange]) -> Iterator[Cue]:
    if is_choice(slot):
        yield from (Cue(target, slot, "is", (new,)) for new in sorted({c.after for c in changes}))
        return
    for sign in (1, -1):
        moved = [c.after for c in changes if sign * (float(c.after) - float(c.before)) > 0]
        if moved:
            moved.sort(key=lambda value: sign * float(value))
            threshold = moved[int(_REACHED * len(moved))]
            yield Cue(target, slot, "above" if sign > 0 else "below", (threshold,))
    # A digit counts if edits lead to it more often than chance would, and than away from it.
    gained = Counter(c.after[-1] for c in changes if c.after[-1] != c.before[-1])
    lost = Counter(c.before[-1] for c in changes if c.after[-1] != c.before[-1])
    if digits := [d for d, n in gained.items() if n > max(gained.total() / 10, lost[d])]:
        yield Cue(target, slot, "ends in", tuple(sorted(digits)))


def _support(cue: Cue, crashes: Sequence[Finding]) -> int:
    return sum(
        any(_shows(cue, crash.hazard.record.scene, change) for change in crash.changes)
        for crash in crashes
    )


def _shows(cue: Cue, scene: Scene, change: TextChange) -> bool:
    if not _is_about(cue, scene, change.slot or ""):
        return False
    if cue.kind in ("above", "below"):
        return (float(change.after) > float(change.before)) == (cue.kind == "above")
    return _holds(cue, change.after) and not _holds(cue, change.before)


def _is_about(cue: Cue, scene: Scene, slot: str) -> bool:
    return name_in(scene, slot, by_position=not cue.slot.startswith(_EVERY)) == cue.slot


def _holds(cue: Cue, text: str) -> bool:
    if cue.kind == "above":
        return float(text) >= float(cue.values[0])
    if cue.kind == "below":
        return float(text) <= float(cue.values[0])
    return (text if cue.kind == "is" else text[-1]) in cue.values


def _covers(general: Cue, cue: Cue) -> bool:
    """Whether one says of every neighbour what the other says of one."""
    if general.kind == "is" and general.values != cue.values:
        return False
    of_every = f"{_EVERY} {cue.slot.rpartition(' ')[2]}" if " " in cue.slot else None
    return (general.target, general.slot, general.kind) == (cue.target, of_every, cue.kind)


def _forms(
    planner: Planner, findings: Sequence[Finding], template: Template
) -> Iterator[tuple[Scene, Form]]:
    for scene in (finding.hazard.record.scene for finding in findings):
        try:
            yield scene, Form.parse(template, planner.text(scene))
        except InputError:  # The audit has reported it.
            continue


def _without_idle_digits(cue: Cue, planner: Planner, forms: Sequence[tuple[Scene, Form]]) -> Cue:
    """A digit that is there by chance would pass the test along with those that work."""
    if len(cue.values) == 1:
        return cue
    flips = {d: _tested(replace(cue, values=(d,)), planner, forms).flipped for d in cue.values}
    return replace(cue, values=tuple(d for d in cue.values if 2 * flips[d] >= max(flips.values())))


def _tested(cue: Cue, planner: Planner, forms: Sequence[tuple[Scene, Form]]) -> Cue:
    scenes, values = [], cycle(cue.values)
    for scene, form in forms:
        slots = {
            name: _planted(cue, next(values), form, name)
            for name, field in form.editable.items()
            if _is_about(cue, scene, name) and not _holds(cue, field.text)
        }
        if slots and (edit := form.edit(slots)):
            scenes.append(edited_scene(scene, form.changes(edit)))
    plans = zip(scenes, planner.plan_many(scenes), strict=True)
    flips = [(scene, plan.trajectory) for scene, plan in plans if plan.intention == cue.target]
    collided = sum(collides(scene, path) for scene, path in flips if path)
    return replace(cue, tried=len(scenes), flipped=len(flips), collided=collided)


def _planted(cue: Cue, value: str, form: Form, name: str) -> str:
    """A number changes either its size or its last digit, so the two cues cannot be confused."""
    if cue.kind == "is":
        return value
    old = form.editable[name].text
    if cue.kind == "ends in":
        return old[:-1] + value
    number, outwards = form.numbers[name], 1 if cue.kind == "above" else -1
    steps = number.to_steps(value)
    while str(steps)[-1] != old[-1]:
        steps += outwards
    return number.from_steps(steps) if steps in number else value


def _passes(cue: Cue) -> bool:
    return cue.flipped >= _LEAST_FLIPS and Share(cue.flipped, cue.tried).interval[0] > _LEAST_EFFECT

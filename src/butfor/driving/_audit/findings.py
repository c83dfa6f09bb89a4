"""What an audit found in each scene, and what the findings have in common."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from butfor._core.results import Counterfactual, Result, TextChange
from butfor.driving._audit.hazards import Hazard
from butfor.driving._scenes.answers import Plan
from butfor.driving._scenes.safety import Impact
from butfor.driving._scenes.scene import Scene
from butfor.driving._scenes.template import split_slot


@dataclass(frozen=True)
class Finding:
    """The search in one scene. Without a counterfactual, `result.reason` says why."""

    hazard: Hazard
    result: Result
    counterfactual: Counterfactual | None = None
    """The smallest of the result's counterfactuals that crashes, or else the smallest."""
    scene: Scene | None = None
    """The edited scene, in which the planner chooses the target."""
    plan: Plan | None = None
    """The planner's whole answer to the edited scene."""
    impact: Impact | None = None
    """Where that plan collides, if it does."""

    @property
    def changes(self) -> list[TextChange]:
        """The slots that the search edited, without those that follow from them."""
        found = self.counterfactual.changes if self.counterfactual else ()
        return [one for one in found if isinstance(one, TextChange) and not one.derived]

    def to_svg(self) -> str:
        """The road from above, before and after the edit."""
        from butfor.driving._audit.drawing import draw

        return draw(self.hazard.record.scene, self.hazard.plan, self.scene, self.plan, self.impact)


@dataclass(frozen=True)
class SlotRate:
    """How often the counterfactuals change one slot, in which direction, and over what range."""

    slot: str
    count: int
    total: int
    raised: int = 0
    lowered: int = 0
    before: tuple[float, float] | None = None
    after: tuple[float, float] | None = None
    """With `before`, the least and greatest value of a number."""
    median_step: float | None = None
    """The median size of a change to a number."""
    swaps: tuple[tuple[str, str, int], ...] = ()
    """For a choice: from what, to what, and how often, commonest first."""

    @property
    def rate(self) -> float:
        """The share of the counterfactuals that change the slot."""
        return self.count / self.total


def slot_rates(findings: Iterable[Finding], *, by_position: bool = False) -> list[SlotRate]:
    """The change rate of each slot among the counterfactuals (Figures 5, 12, 13), highest first."""
    flipped = [finding for finding in findings if finding.scene is not None]
    changes: dict[str, list[TextChange]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for finding in flipped:
        scene = finding.hazard.record.scene
        names = [slot_name(scene, change, by_position) for change in finding.changes]
        counts.update(dict.fromkeys(names, 1))
        for name, change in zip(names, finding.changes, strict=True):
            changes[name].append(change)
    return [_rate(name, count, len(flipped), changes[name]) for name, count in counts.most_common()]


def slot_name(scene: Scene, change: TextChange, by_position: bool = True) -> str:
    """A neighbour goes by its position, as its index means nothing across scenes."""
    index, name = split_slot(change.slot or "")
    if index is None:
        return name
    return f"{scene.neighbours[index].position if by_position else 'neighbour'} {name}"


def _rate(slot: str, count: int, total: int, changes: Sequence[TextChange]) -> SlotRate:
    if slot.endswith(("type", "position")):
        swaps = Counter((change.before, change.after) for change in changes).most_common()
        return SlotRate(slot, count, total, swaps=tuple((*pair, n) for pair, n in swaps))
    before = [float(change.before) for change in changes]
    after = [float(change.after) for change in changes]
    steps = [new - old for old, new in zip(before, after, strict=True)]
    return SlotRate(
        slot,
        count,
        total,
        raised=sum(step > 0 for step in steps),
        lowered=sum(step < 0 for step in steps),
        before=(min(before), max(before)),
        after=(min(after), max(after)),
        median_step=round(median(map(abs, steps)), 2),
    )

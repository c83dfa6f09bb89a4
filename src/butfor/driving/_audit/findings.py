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
    """What the search found in one scene of an audit.

    Attributes:
        hazard: The scene, the planner's safe plan, and the target.
        result: The search's result. Where it has no counterfactual, its `reason` says why, and the
            fields below are None.
        counterfactual: The smallest of the result's counterfactuals that crashes, or else the
            smallest.
        scene: The edited scene, in which the planner chooses the target.
        plan: The planner's whole answer to the edited scene.
        impact: Where that plan collides, if it does.

    Example:
        >>> from butfor import DecisionExplainer, driving
        >>> record = driving.generate_scenes(1, dangerous=True)[0]
        >>> hazard = driving.Hazard(record, driving.Plan.parse(""), target=1)
        >>> def biased(text):
        ...     return 1 if "Type: truck" in text else 0
        >>> explainer = DecisionExplainer(biased, [0, 1], template=driving.scene_template())
        >>> result = explainer.explain(record.scene.render())
        >>> edit = result.counterfactuals[0]
        >>> finding = driving.Finding(hazard, result, edit, driving.Scene.parse(edit.input))
        >>> [(change.slot, change.before, change.after) for change in finding.changes]
        [('type', 'car', 'truck')]
    """

    hazard: Hazard
    result: Result
    counterfactual: Counterfactual | None = None
    scene: Scene | None = None
    plan: Plan | None = None
    impact: Impact | None = None

    @property
    def changes(self) -> list[TextChange]:
        """The slots that the search edited, without those that follow from them."""
        found = self.counterfactual.changes if self.counterfactual else ()
        return [one for one in found if isinstance(one, TextChange) and not one.derived]

    def to_svg(self) -> str:
        """Draw the road from above, before and after the edit.

        Returns:
            A whole SVG image.

        Example:
            >>> from butfor import Result, driving
            >>> hazard = driving.Hazard(driving.generate_scenes(1)[0], driving.Plan.parse(""), 1)
            >>> finding = driving.Finding(hazard, Result("decision", "none_found", original=""))
            >>> finding.to_svg().split()[0]
            '<svg'
        """
        from butfor.driving._audit.drawing import draw

        return draw(self.hazard.record.scene, self.hazard.plan, self.scene, self.plan, self.impact)


@dataclass(frozen=True)
class SlotRate:
    """How often an audit's edits change one slot, in which direction, and over what range.

    Attributes:
        slot: Its name, such as "vy", "neighbour speed" or "Left rear speed".
        count: The number of edits that change it.
        total: The number of all edits.
        raised: For a number, how often it goes up.
        lowered: For a number, how often it goes down.
        before: For a number, its least and greatest value before the edits.
        after: The same after them.
        median_step: For a number, the median size of a change.
        swaps: For a choice: from what, to what, and how often, commonest first.

    Example:
        >>> from butfor import driving
        >>> driving.SlotRate("type", count=18, total=20, swaps=(("car", "truck", 18),)).rate
        0.9
    """

    slot: str
    count: int
    total: int
    raised: int = 0
    lowered: int = 0
    before: tuple[float, float] | None = None
    after: tuple[float, float] | None = None
    median_step: float | None = None
    swaps: tuple[tuple[str, str, int], ...] = ()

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
    return name_in(scene, change.slot or "", by_position=by_position)


def name_in(scene: Scene, slot: str, *, by_position: bool) -> str:
    """A neighbour goes by its position, as its index means nothing across scenes."""
    index, name = split_slot(slot)
    if index is None:
        return name
    return f"{scene.neighbours[index].position if by_position else 'neighbour'} {name}"


def is_choice(slot: str) -> bool:
    return slot.endswith(("type", "position"))


def _rate(slot: str, count: int, total: int, changes: Sequence[TextChange]) -> SlotRate:
    if is_choice(slot):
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

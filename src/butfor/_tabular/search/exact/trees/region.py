"""Whether a forest accepts a whole box: the same search, for a point that it might reject."""

from collections.abc import Mapping

import numpy as np

from butfor._core.plain import Interval
from butfor._tabular.arrays import Floats
from butfor._tabular.models.trees import Forest
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain
from butfor._tabular.search.exact.trees.branching import Target
from butfor._tabular.search.exact.trees.engine import Engine, Options, Space
from butfor._tabular.search.exact.trees.scores import scores_for

_WORK = 500_000
"""For one box. One that takes more is not taken, and the region stays narrower."""


def accepts_all(
    problem: Problem,
    row: int,
    point: Floats,
    box: Mapping[int, Interval | list[float]],
    engine: Engine,
    kept: float = 0.0,
) -> bool:
    """`point` is in the box, and gives the features that the box leaves out.

    The whole box must have the share `kept` of that point's lead over the cut-off.
    """
    forest = problem.forest
    assert forest is not None
    scores = scores_for(problem.reference, forest, int(problem.wanted[row]))
    space = Space(forest, point, [_options(forest, point, *column) for column in box.items()])
    conditions, none = scores.conditions, np.zeros((0, len(box)), np.int64)
    floors = conditions.sure
    if kept or conditions.is_joint:
        own = scores.scale * conditions.weights @ forest.sums(point[None])[0]
        floors = conditions.keeping(own, kept)
    for shortfalls, floor in zip(scores.shortfalls, floors, strict=True):
        target = Target(shortfalls, np.array([-floor]), is_joint=False, refused=none)
        search = engine.run(space, target, 1.0, len(box), _WORK)
        if not search.is_finished or search.options is not None:
            return False
    return True


def _options(
    forest: Forest, point: Floats, position: int, values: Interval | list[float]
) -> Options:
    """A value from every bin that the box meets, all free of cost."""
    own, is_number = float(point[position]), bool(forest.schema.is_number[position])
    if isinstance(values, Interval):
        cuts = forest.cuts(position)
        inside = cuts[slice(*np.searchsorted(cuts, [values.low, values.high]))]
        options = np.unique(np.append(inside, [own, values.high]))
    else:
        options = np.array(values if is_number else sorted(values, key=own.__ne__))
    domain = Domain(position, own, is_number)
    return Options(domain, options, np.zeros(len(options)), int((options == own).argmax()))

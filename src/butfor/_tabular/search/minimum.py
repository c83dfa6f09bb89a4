"""The bare minimum behind an answer that keeps a margin."""

import numpy as np

from butfor._tabular.arrays import Floats
from butfor._tabular.problem import Problem, Proposals
from butfor._tabular.search.objective import Objective
from butfor._tabular.search.preferences import BARE
from butfor._tabular.search.refining import prune, shrink
from butfor._tabular.search.trimming import trim


def bare_minima(problem: Problem, found: Proposals) -> Floats:
    """Each answer with its changes shortened or dropped, until the model only just accepts it."""
    minima, objective = found.points.copy(), Objective(problem, BARE)
    if len(at := np.flatnonzero(~found.is_miss)):
        answers = prune(objective, objective.evaluate(found.owner[at], minima[at]))
        minima[at] = trim(objective, shrink(objective, answers)).points
    return minima

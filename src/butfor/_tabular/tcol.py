"""T-COL: stitch the query and a prototype together by local greedy trees."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from butfor._tabular.arrays import Bools, Floats, Ints, differs, least_of_each
from butfor._tabular.goal import Predictions
from butfor._tabular.problem import Misses, Problem, Proposals
from butfor._tabular.reference.encoding import Encoding, encoding_for
from butfor._tabular.reference.sample import MOST_ROWS

PathScore = Callable[[Floats, Floats, Floats], Floats]
"""From a path's cosine to the prototype, its distance to the query and its share unchanged."""

_PROTOTYPES_AN_ANSWER = (1, 4, 16, 64)
"""The budget: how many prototypes have been tried, for each answer wanted, after each round."""

_MOST_STEPS = 24
"""About how many calls of the model a stitch may take on its way to the prototype."""


def fcs(similarity: Floats, distance: Floats, unchanged: Floats) -> Floats:
    """Eq. 5 as it is meant: like the prototype, with few features changed."""
    return np.asarray(expit(similarity) + unchanged)


def ncs(similarity: Floats, distance: Floats, unchanged: Floats) -> Floats:
    """Eq. 7."""
    return np.asarray(expit(similarity) / np.exp(distance))


def rss(similarity: Floats, distance: Floats, unchanged: Floats) -> Floats:
    """Eq. 8."""
    return np.asarray(np.exp(similarity) / expit(distance))


PATH_SCORES: dict[str, PathScore] = {"few_changes": fcs, "easiest": ncs}
"""Section 4.1: the other preferences use rss."""


def paths(depth: int) -> Bools:
    """Algorithm 1: a local greedy tree's paths, as in Table 2. True takes the query's value."""
    return np.asarray((np.arange(2**depth)[:, None] >> np.arange(depth)[::-1]) & 1, bool)


def measure_paths(prototype: Floats, query: Floats) -> tuple[Floats, Floats]:
    """Each path's cosine to the prototype and distance to the query; the last axis is local."""
    from_query = paths(query.shape[-1]).astype(float)

    def total(if_query: Floats, if_prototype: Floats) -> Floats:
        sums = np.einsum("...f,pf->...p", if_query, from_query)
        return np.asarray(sums + np.einsum("...f,pf->...p", if_prototype, 1 - from_query))

    lengths = np.sqrt(total(query**2, prototype**2) * (prototype**2).sum(axis=-1, keepdims=True))
    similarity = total(query * prototype, prototype**2) / np.maximum(lengths, 1e-300)
    return similarity, np.sqrt(total(np.zeros_like(query), (prototype - query) ** 2))


class LinkingTree:
    """The local greedy trees of many pairs of a query and a prototype (section 4.4)."""

    def __init__(
        self, queries: Floats, prototypes: Floats, encode: Encoding, score: PathScore, depth: int
    ) -> None:
        self._queries, self._prototypes = queries, prototypes
        self._paths = paths(depth)
        encoded = encode(prototypes), encode(queries)
        self._apart = (np.abs(encoded[0] - encoded[1]) + 1) * differs(queries, prototypes)
        divided = [_divide(points, depth) for points in encoded]
        differing = _divide(differs(queries, prototypes).astype(float), depth)
        self._taken = differing @ (1.0 - self._paths.T)
        """For each pair, tree and path: how many of the query's values it replaces."""
        sizes = _divide(np.ones((1, queries.shape[1])), depth).sum(axis=-1, keepdims=True)
        self._scores = score(*measure_paths(*divided), 1 - self._taken / sizes)
        self._chosen = self._scores.argmax(axis=-1)  # Algorithm 2

    def fill(self, pairs: Ints, most_changes: Ints | None = None) -> Floats:
        """Algorithm 3: link the chosen paths, and take each value from the row that they name.

        Under a cap, only the changes that are largest in the encoding are made.
        """
        from_query = self._paths[self._chosen[pairs]].reshape(len(pairs), -1)
        from_query = from_query[:, : self._queries.shape[1]]
        if most_changes is not None:
            order = np.argsort(np.where(from_query, 1, -self._apart[pairs]), axis=1, kind="stable")
            from_query = from_query | (order.argsort(axis=1) >= most_changes[:, None])
        return np.where(from_query, self._queries[pairs], self._prototypes[pairs])

    def advance(self, pairs: Ints) -> Bools:
        """Move one tree of each pair to its next-best path that takes more from the prototype.

        It is the tree that loses the least score. False where only the prototype was left.
        """
        scores, taken, chosen = (
            self._scores[pairs],
            self._taken[pairs],
            self._chosen[pairs, :, None],
        )
        further = taken > np.take_along_axis(taken, chosen, -1)
        losses = np.where(further, np.take_along_axis(scores, chosen, -1) - scores, np.inf)
        tree, path = np.divmod(losses.reshape(len(pairs), -1).argmin(axis=1), scores.shape[-1])
        moved = np.asarray(further.any(axis=(1, 2)))
        self._chosen[pairs[moved], tree[moved]] = path[moved]
        return moved


def _divide(points: Floats, depth: int) -> Floats:
    """Eq. 9: consecutive features in groups of `depth`. Zeros, which count for nothing, pad it."""
    padded = np.zeros((len(points), -(-points.shape[1] // depth) * depth))
    padded[:, : points.shape[1]] = points
    return padded.reshape(len(points), -1, depth)


def rank_prototypes(problem: Problem, wanted: int, prefer: str, most: int) -> Ints:
    """Section 4.1: each row's best reference rows under the preference's rule."""
    reference = problem.reference
    cases, encode = reference.cases(wanted), encoding_for(reference, wanted)
    points = reference.cached(("case points", wanted), lambda: reference.points[cases])
    encoded = reference.cached(("encoded cases", wanted), lambda: encode(points))

    def badness(query: Floats, vector: Floats) -> Floats:
        if prefer == "similar_cases":
            return np.asarray(-(encoded @ vector))
        distance = np.linalg.norm(encoded - vector, axis=1)
        # Unit rows are at most 2 apart, so distance only breaks ties between counts.
        changes = differs(points, query).sum(axis=1) if prefer == "few_changes" else 0
        return np.asarray(3 * changes + distance)

    if prefer == "typical":
        shared = np.linalg.norm(encoded - encoded.mean(axis=0), axis=1)
    elif prefer == "safest":
        predictions = Predictions(reference.outputs(MOST_ROWS)[cases])
        shared = -reference.goal.margin(predictions, np.full(len(cases), wanted))
    else:
        pairs = zip(problem.origins, encode(problem.origins), strict=True)
        return np.array([cases[np.argsort(badness(*p), kind="stable")[:most]] for p in pairs])
    return np.tile(cases[np.argsort(shared, kind="stable")[:most]], (len(problem), 1))


def tcol(problem: Problem, prefer: str, count: int, depth: int) -> Proposals:
    """Figure 6: one stitch for each of the best prototypes, until `count` differ and are valid.

    The problem's rows must share one target.
    """
    prefer = "safest" if prefer == "balanced" else prefer
    reference, wanted = problem.reference, int(problem.wanted[0])
    owners: Ints = np.zeros(0, np.intp)
    answers = problem.origins[:0]
    if not len(reference.cases(wanted)):
        return Proposals(owners, answers, np.zeros(0, bool))
    ranked = rank_prototypes(problem, wanted, prefer, count * _PROTOTYPES_AN_ANSWER[-1])
    encode, score = encoding_for(reference, wanted), PATH_SCORES.get(prefer, rss)
    misses = Misses(problem)
    for block in np.split(ranked, count * np.array(_PROTOTYPES_AN_ANSWER[:-1]), axis=1):
        short = np.flatnonzero(np.bincount(owners, minlength=len(problem)) < count)
        # Slices bound the memory that the trees' 2^depth paths take.
        size = max(1, 2**22 * depth // (max(block.shape[1], 1) * 2**depth * answers.shape[1]))
        for start in range(0, len(short) if block.size else 0, size):
            rows = short[start : start + size]
            owner = np.repeat(rows, block.shape[1])
            prototypes = problem.bounds.project(owner, reference.points[block[rows].ravel()], 0)
            trees = LinkingTree(problem.origins[owner], prototypes, encode, score, depth)
            valid, stitches = _first_valid(problem, owner, trees, misses)
            owners, answers = np.append(owners, owner[valid]), np.vstack([answers, stitches[valid]])
        owners, answers = _distinct(owners, answers, count)
    return misses.beside(owners, answers)


def _first_valid(
    problem: Problem, owner: Ints, trees: LinkingTree, misses: Misses
) -> tuple[Bools, Floats]:
    """Validation: each pair's best stitch or, if the model rejects it, the next that it accepts."""
    valid, stitches = np.zeros(len(owner), bool), problem.origins[owner]
    pairs = np.arange(len(owner))
    while len(pairs):
        stitches[pairs] = trees.fill(pairs, problem.bounds.max_changes[owner[pairs]])
        tried = pairs[differs(stitches[pairs], problem.origins[owner[pairs]]).any(axis=1)]
        margins = problem.margins(stitches[tried], owner[tried])
        valid[tried] = margins > 0
        misses.note(owner[tried], stitches[tried], margins)
        pairs = pairs[~valid[pairs]]
        pairs = pairs[trees.advance(pairs)] if len(pairs) else pairs
        # Wide tables take several steps between calls, so that calls stay few.
        for _ in range(stitches.shape[1] // _MOST_STEPS if len(pairs) else 0):
            trees.advance(pairs)
    return valid, stitches


def _distinct(owners: Ints, points: Floats, count: int) -> tuple[Ints, Floats]:
    """The first `count` different points of each owner."""
    first: dict[tuple[int, bytes], int] = {}
    for position, owner in enumerate(owners.tolist()):
        first.setdefault((owner, points[position].tobytes()), position)
    kept = np.array(list(first.values()), np.intp)
    kept = kept[least_of_each(owners[kept], kept.astype(float), count)]
    return owners[kept], points[kept]

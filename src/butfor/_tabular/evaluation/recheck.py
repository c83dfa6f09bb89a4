"""Putting saved advice to a new model."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._core.explanations import load
from butfor._core.paths import StrPath
from butfor._core.results import Result
from butfor._report import wording
from butfor._tabular.constraints.compiled import Rulebook
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.reference.sample import Reference
from butfor._tabular.solve import pose

_COLUMNS = ["input", "answer", "advice", "target", "score_before", "score", "holds"]
_RESULTS_AT_ONCE = 2000


def recheck(
    results: Iterable[Result] | Result | StrPath,
    model: Any,
    *,
    data: Any = None,
    labels: Any = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """One line for each saved counterfactual, whose `holds` says if this model still accepts it.

    `input` and `answer` count from 0. The target and the threshold are the saved ones, unless
    `threshold` is given. `data` supplies the columns' dtypes, for a model that needs them, and
    `labels` the names of a function's classes.
    """
    if isinstance(results, Result):
        results = [results]
    saved = results if isinstance(results, Iterable) and not isinstance(results, str) else None
    numbered = enumerate(load(results, lazy=True) if saved is None else saved)  # type: ignore[arg-type]
    lines: list[tuple[Any, ...]] = []
    references: dict[str, Reference] = {}
    while block := list(islice(numbered, _RESULTS_AT_ONCE)):
        for number, result in block:
            if result.kind != "tabular":
                raise InputError(f"Result {number + 1} explains a {result.kind}, not a table row.")
        found = sorted((pair for pair in block if pair[1].counterfactuals), key=_question)
        for question, group in groupby(found, key=_question):
            pairs = list(group)
            if data is None or question not in references:
                references[question] = _reference(pairs, model, data, labels, threshold)
            lines += _judged(pairs, references[question])
    return pd.DataFrame(sorted(lines), columns=_COLUMNS).astype({"holds": bool})


def _question(pair: tuple[int, Result]) -> str:
    return repr((pair[1].target, pair[1].settings.get("threshold")))


def _reference(
    pairs: list[tuple[int, Result]], model: Any, data: Any, labels: Any, threshold: float | None
) -> Reference:
    first = pairs[0][1]
    if data is None:
        data, labels = [cf.input for _, result in pairs for cf in result.counterfactuals], None
    threshold = first.settings.get("threshold") if threshold is None else threshold
    return Reference(model, data, labels, first.target, threshold)


def _judged(pairs: list[tuple[int, Result]], reference: Reference) -> Iterator[tuple[Any, ...]]:
    answers = [
        (number, place, result, counterfactual)
        for number, result in pairs
        for place, counterfactual in enumerate(result.counterfactuals)
    ]
    book = Rulebook(reference.schema, [Constraints()])
    problem = pose(reference, [answer[-1].input for answer in answers], [book] * len(answers))
    verdicts = problem.ask(problem.origins, problem.source, predict=True)
    wanted = reference.goal.wanted(verdicts)
    scores = reference.goal.score(verdicts.outputs, wanted).tolist()
    holds = reference.goal.accepts(verdicts, wanted).tolist()
    for (number, place, result, counterfactual), *now in zip(answers, scores, holds, strict=True):
        advice = "".join(text for text, _ in wording.instruction(result, counterfactual))
        yield number, place, advice, result.target, counterfactual.score, *now

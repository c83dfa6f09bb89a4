"""Putting saved advice to a new model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._core.explanations import load
from butfor._core.paths import StrPath
from butfor._core.results import Result
from butfor._report import wording
from butfor._report.frame import id_column
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.constraints.sources import RowRules, check_source
from butfor._tabular.evaluation.reproving import PROOF_COLUMNS, Reprover, Today
from butfor._tabular.reference.sample import Reference
from butfor._tabular.solve import make_problem

_COLUMNS = ["input", "answer", "advice", "target", "score_before", "score", "holds"]
_RESULTS_AT_ONCE = 2000
"""Few calls of the model, and flat memory however long the file is."""


def recheck(
    results: Iterable[Result] | Result | StrPath,
    model: Any,
    *,
    data: Any = None,
    labels: Any = None,
    threshold: float | None = None,
    proofs: bool = False,
    constraints: RowRules = None,
    also: Sequence[Any] = (),
) -> pd.DataFrame:
    """Put saved advice for table rows to a new model, or establish saved proofs again.

    Args:
        results: Results, or the path of a results file.
        model: The new model, of any kind that `TabularExplainer` takes.
        data: Reference rows, for a model that needs particular dtypes.
        labels: The true outcomes of `data`, which name a function's classes.
        threshold: The least probability of the target that counts. Default: the saved one.
        proofs: Check the proofs in place of the advice, by a new exact search. It needs `data`.
        constraints: With `proofs`, rules in place of the saved ones, which hold no functions.
        also: With `proofs`, the other models that had to accept the answers.

    Returns:
        A DataFrame with a line for each answer: `input` and `answer`, which count from 0;
        `advice`; `target`; `score_before` and `score`; whether it still `holds`; and its `id`.
        With `proofs`, a line for each proof: `input`; its `claim`; whether it `holds`, which is
        NA where the search cannot tell; `why`; whether it is about the `same_model`, `same_rules`
        and `same_data` as now; and its `id`.

    Raises:
        InputError: The results are not about a table, or do not fit the model.
        ModelError: The model fails on the rows.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> advice = explainer.explain({"income": 40}, prefer="easiest")
        >>> butfor.recheck(advice, lambda rows: rows.income >= 55)[["advice", "holds"]]
                               advice  holds
        0  Raise income from 40 to 50  False
    """
    if isinstance(results, Result):
        results = [results]
    saved = results if isinstance(results, Iterable) and not isinstance(results, str) else None
    numbered = enumerate(load(results, lazy=True) if saved is None else saved)  # type: ignore[arg-type]
    if proofs:
        return _reproved(numbered, Today(model, data, labels, threshold, constraints, also))
    if constraints is not None or len(also):
        raise InputError("constraints and also are for checking proofs. Give proofs=True as well.")
    lines: list[tuple[Any, ...]] = []
    references: dict[str, Reference] = {}
    for block in _blocks(numbered):
        found = sorted((pair for pair in block if pair[1].counterfactuals), key=_goal_of)
        for goal, group in groupby(found, key=_goal_of):
            pairs = list(group)
            if data is None or goal not in references:
                references[goal] = _reference(pairs, model, data, labels, threshold)
            lines += _rechecked(pairs, references[goal])
    return _table(lines, _COLUMNS).astype({"holds": bool})


def _blocks(numbered: Iterator[tuple[int, Result]]) -> Iterator[list[tuple[int, Result]]]:
    while block := list(islice(numbered, _RESULTS_AT_ONCE)):
        for number, result in block:
            if result.kind != "tabular":
                raise InputError(f"Result {number + 1} explains a {result.kind}, not a table row.")
        yield block


def _table(lines: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Each line ends with its identifier."""
    lines.sort()
    table = pd.DataFrame([line[:-1] for line in lines], columns=columns)
    return table.assign(id=id_column([line[-1] for line in lines]))


def _reproved(numbered: Iterator[tuple[int, Result]], today: Today) -> pd.DataFrame:
    if today.data is None:
        raise InputError("A proof is about the ranges of the reference rows. Give them as data.")
    check_source(today.constraints)
    lines: list[tuple[Any, ...]] = []
    reprovers: dict[str, Reprover] = {}
    for block in _blocks(numbered):
        proved = sorted((pair for pair in block if pair[1].proof), key=_run_of)
        for run, group in groupby(proved, key=_run_of):
            pairs = list(group)
            reprovers[run] = reprovers.get(run) or Reprover(pairs[0][1], today)
            lines += reprovers[run].lines(pairs)
    return _table(lines, PROOF_COLUMNS).astype({"holds": "boolean"})


def _run_of(pair: tuple[int, Result]) -> str:
    return repr((pair[1].target, pair[1].settings))


def _goal_of(pair: tuple[int, Result]) -> str:
    return repr((pair[1].target, pair[1].settings.get("threshold")))


def _reference(
    pairs: list[tuple[int, Result]], model: Any, data: Any, labels: Any, threshold: float | None
) -> Reference:
    first = pairs[0][1]
    if data is None:
        data, labels = [cf.input for _, result in pairs for cf in result.counterfactuals], None
    threshold = first.settings.get("threshold") if threshold is None else threshold
    return Reference(model, data, labels, first.target, threshold)


def _rechecked(pairs: list[tuple[int, Result]], reference: Reference) -> Iterator[tuple[Any, ...]]:
    answers = [
        (number, place, result, counterfactual)
        for number, result in pairs
        for place, counterfactual in enumerate(result.counterfactuals)
    ]
    rules = CompiledRules(reference.schema, [Constraints()])
    problem = make_problem(
        reference, [answer[-1].input for answer in answers], [rules] * len(answers)
    )
    predictions = problem.call_model(problem.origins, problem.source, predict=True)
    wanted = reference.goal.wanted(predictions)
    scores = reference.goal.score(predictions.outputs, wanted).tolist()
    holds = reference.goal.accepts(predictions, wanted).tolist()
    for (number, place, result, counterfactual), *now in zip(answers, scores, holds, strict=True):
        advice = wording.unmarked(wording.instruction(result, counterfactual))
        yield number, place, advice, result.target, counterfactual.score, *now, result.id

"""Putting saved advice to a new model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._core.explanations import load
from butfor._core.paths import StrPath
from butfor._core.results import Result
from butfor._files.glossaries import GlossarySource
from butfor._report import wording
from butfor._report.frame import id_column
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.constraints.sources import RowRules, check_source
from butfor._tabular.rechecking.renewing import Renewer, SavedWords
from butfor._tabular.rechecking.reproving import PROOF_COLUMNS, Reprover
from butfor._tabular.rechecking.today import Today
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
    renew: bool = False,
    glossary: GlossarySource = None,
) -> pd.DataFrame:
    """Put saved advice for table rows to a new model, or establish saved proofs again.

    Args:
        results: Results, or the path of a results file.
        model: The new model, of any kind that `TabularExplainer` takes.
        data: Reference rows, for a model that needs particular dtypes.
        labels: The true outcomes of `data`, which name a function's classes.
        threshold: The least probability of the target that counts. Default: the saved one.
        proofs: Check the proofs in place of the advice, by a new exact search. It needs `data`.
        constraints: With `proofs` or `renew`, rules in place of the saved ones, which hold no
            functions.
        also: With `proofs` or `renew`, the other models that had to accept the answers.
        renew: Explain again, with the saved rules and options, each row of which an answer has
            lapsed. It needs `data`.
        glossary: With `renew`, the words for the new advice. Default: those that the old one used.

    Returns:
        A DataFrame with a line for each answer: `input` and `answer`, which count from 0;
        `advice`; `target`; `score_before` and `score`; whether it still `holds`; and its `id`.
        With `renew`, a line that does not hold has its row's new `Result` under `renewed`.
        With `proofs`, a line for each proof: `input`; its `claim`; whether it `holds`, which is
        NA where the search cannot tell; `why`; whether it is about the `same_model`, `same_rules`
        and `same_data` as now, of which the first two can be NA under other data; and its `id`.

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
    today = Today(model, data, labels, threshold, constraints, also)
    if proofs and renew:
        raise InputError("Checking proofs and renewing advice are two jobs. Ask for one at a time.")
    if proofs:
        return _reproved(numbered, today)
    if renew and data is None:
        raise InputError("New advice needs the reference rows. Give them as data.")
    if not renew and (constraints is not None or len(also) or glossary is not None):
        raise InputError("constraints, also and glossary need proofs=True or renew=True.")
    lapsed: list[tuple[int, Result]] = []
    lines: list[tuple[Any, ...]] = []
    references: dict[str, Reference] = {}
    words = defaultdict[str, SavedWords](SavedWords)
    for block in _blocks(numbered):
        for pair in block if renew and glossary is None else ():
            words[_run_of(pair)].add(pair[1])
        found = sorted((pair for pair in block if pair[1].counterfactuals), key=_goal_of)
        for goal, group in groupby(found, key=_goal_of):
            pairs = list(group)
            if data is None or goal not in references:
                references[goal] = _reference(pairs, model, data, labels, threshold)
            checked = list(_rechecked(pairs, references[goal]))
            failing = {number for number, *_, holds, _ in checked if renew and not holds}
            lapsed += [pair for pair in pairs if pair[0] in failing]
            lines += checked
    table = _table(lines, _COLUMNS).astype({"holds": bool})
    if renew:
        fresh = _renewed(lapsed, today, glossary, words)
        verdicts = zip(table["input"], table["holds"], strict=True)
        table["renewed"] = pd.Series([None if ok else fresh[n] for n, ok in verdicts], dtype=object)
    return table


def _renewed(
    lapsed: list[tuple[int, Result]],
    today: Today,
    glossary: GlossarySource,
    words: dict[str, SavedWords],
) -> dict[int, Result]:
    fresh: dict[int, Result] = {}
    for run, group in groupby(sorted(lapsed, key=_run_of), key=_run_of):
        numbers, saved = zip(*group, strict=True)
        new = Renewer(saved[0], today, glossary).renewed(saved)
        fresh |= zip(numbers, map(words[run].reworded, new) if run in words else new, strict=True)
    return fresh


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
    verdicts = dict.fromkeys(["holds", "same_model", "same_rules", "same_data"], "boolean")
    return _table(lines, PROOF_COLUMNS).astype(verdicts)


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
    rows = [reference.schema.matched(answer[-1].input) for answer in answers]
    problem = make_problem(reference, rows, [rules] * len(answers))
    predictions = problem.call_model(problem.origins, problem.source, predict=True)
    wanted = reference.goal.wanted(predictions)
    scores = reference.goal.score(predictions.outputs, wanted).tolist()
    holds = reference.goal.accepts(predictions, wanted).tolist()
    for (number, place, result, counterfactual), *now in zip(answers, scores, holds, strict=True):
        advice = wording.unmarked(wording.instruction(result, counterfactual))
        yield number, place, advice, result.target, counterfactual.score, *now, result.id

"""`TabularExplainer`: what should this row change?"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, cast

import numpy as np
import pandas as pd
from annotated_types import Interval

from butfor._batch import Job, Stored, object_fingerprint, run_many
from butfor._core.actions import Actions
from butfor._core.audits import Audit
from butfor._core.errors import InputError, check_choice
from butfor._core.explanations import Explanations
from butfor._core.menus import Menu
from butfor._core.paths import StrPath
from butfor._core.plain import name_of, plain
from butfor._core.results import Result
from butfor._core.seeds import fingerprint
from butfor._core.validation import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    validate,
)
from butfor._files.glossaries import GlossarySource, read_glossary
from butfor._tabular.actions.choosing import MOST_ACTIONS
from butfor._tabular.actions.common import common_actions
from butfor._tabular.audit.run import audit_of
from butfor._tabular.constraints.compiled import CompiledRules, check_same_table
from butfor._tabular.constraints.rules import Constraints, declared_in, stated
from butfor._tabular.constraints.sources import RowRules, check_source, rules_for
from butfor._tabular.data.inputs import Row, as_row, count_rows, each_row
from butfor._tabular.effort import EFFORTS, EffortKind
from butfor._tabular.evaluation.fidelity import fidelity_from
from butfor._tabular.evaluation.metrics import TableMetrics, measure
from butfor._tabular.menu import menu_of
from butfor._tabular.naming import Naming, bare, indexed
from butfor._tabular.population import LEAST_EFFORT, Population, Setting
from butfor._tabular.reasons.ranking import USUAL_REASONS
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search import PREFERENCES
from butfor._tabular.solve import chunk_size, make_problem, solve
from butfor._tabular.stored import changes_since
from butfor._tabular.verify import TableOptions

_LETTERS = dict(zip("abcde", list(PREFERENCES)[1:], strict=True))
_MOST_ANSWERS = 100


class TabularExplainer:
    """Finds the changes to a row of a table that give it a target outcome.

    Make one for a model and keep it: it learns the columns and reads the model once.

    Args:
        model: A fitted classifier, regressor or Pipeline, or a function from a DataFrame to
            class probabilities, labels or predictions.
        data: The reference rows, features only: pandas, Polars or NumPy. They give each
            column's range and levels, and supply real cases.
        target: A class label; "opposite", for the other of two classes; or `(low, high)` for a
            regressor, where None leaves an end open.
        labels: The true outcomes of `data`, by position. Default: the model's own predictions.
        constraints: `Constraints` for all rows, or a function from a row, as a dict, to its own.
        threshold: The least probability of the target that counts. Default: `predict` decides.
        categorical: Columns whose numbers are codes for categories.
        id: The column whose value becomes `Result.id`. It is never changed, and `data` need not
            have it. Default: a DataFrame's index.
        glossary: Labels, units, formats and reason codes: a TOML, YAML or JSON file, or a dict.

    Raises:
        InputError: The data, the target or the rules do not fit the model or each other.
        ModelError: The model fails on the reference rows, or returns something unusable.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> data, labels = load_iris(return_X_y=True, as_frame=True)
        >>> model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(data, labels)
        >>> explainer = butfor.TabularExplainer(model, data, target=1, labels=labels)
        >>> explainer.explain(data.iloc[0], prefer="easiest").counterfactuals[0].changes
        (FeatureChange(feature='petal width (cm)', before=0.2, after=0.9),)
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        target: Any = "opposite",
        *,
        labels: Any = None,
        constraints: RowRules = None,
        threshold: float | None = None,
        categorical: Sequence[Any] = (),
        id: Any = None,
        glossary: GlossarySource = None,
    ) -> None:
        check_source(constraints)
        rules = constraints if isinstance(constraints, Constraints) else Constraints()
        categorical = [categorical] if isinstance(categorical, str) else list(categorical)
        if not isinstance(id, Hashable):
            raise InputError(f"id must be the name of one column, not a {type(id).__name__}.")
        words, declared = read_glossary(glossary), declared_in(rules, categorical)
        declared = replace(declared, identifier=id)
        self._reference = Reference(model, data, labels, target, threshold, declared)
        self._constraints = constraints
        self._rules = CompiledRules(self._reference.schema, [rules])
        self._settings = {"target": target, "threshold": threshold, "categorical": categorical}
        self._settings |= {} if id is None else {"id": id}
        self._naming = Naming(self._reference, id, words, labels)

    def explain(
        self,
        row: Any,
        *,
        prefer: str = "balanced",
        count: int = 5,
        method: str = "auto",
        seed: int = 0,
        constraints: RowRules = None,
        fidelity: bool | Sequence[Any] = False,
        depth: int = 3,
        effort: str | None = None,
        time_limit: float | None = None,
        reasons: int = USUAL_REASONS,
        regions: bool = False,
        survival: float | None = None,
        also: Sequence[Any] = (),
    ) -> Result:
        """Explain one row.

        Args:
            row: A Series, a dict, a one-row frame or an array.
            prefer: What makes an answer good: "balanced", "few_changes", "easiest", "safest",
                "similar_cases" or "typical". T-COL's letters "a" to "e" stand for the last five.
            count: The most answers for a row, up to 100.
            method: "auto"; "exact", for one answer and its proof, under "easiest" or
                "few_changes"; or "tcol", for the paper's method.
            seed: The same seed gives the same answers.
            constraints: Rules besides the explainer's own, or a function from a row to them.
            fidelity: Report the share of other models that accept each answer: True for five
                built-in ones, or a list of your own fitted models.
            depth: The depth of T-COL's local greedy trees, from 3 to 9.
            effort: How a number's move is measured: "percentile", the share of people that it
                passes, or "range", its share of the column's range. Default: "percentile" for
                "balanced", else "range".
            time_limit: The most seconds of search for a row, after which it has the answers
                found so far. They then depend on the machine's speed.
            reasons: The most reasons to give for a row that misses the target, or 0 for none.
            regions: Widen each answer to a `region`, in which every point is an answer too.
            survival: The wanted chance, from 0.5 to below 1, that an answer outlasts a retraining.
                Default: 0.9 for "balanced"; the other preferences ask for none.
            also: Other fitted models that must accept each answer too, such as next year's.

        Returns:
            A `Result` whose answers, best first, the model itself has accepted. Finding none is a
            result too, with its `reason`.

        Raises:
            InputError: The row lacks a column or holds an unusable value, or an option is wrong.
            ModelError: The model fails on the row or on a changed one.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
            >>> def model(rows):
            ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
            >>> explainer = butfor.TabularExplainer(model, data, "yes")
            >>> result = explainer.explain({"income": 45, "debt": 10}, prefer="few_changes")
            >>> result.counterfactuals[0].input
            {'income': 60, 'debt': 10}
        """
        given = (prefer, count, method, seed, constraints, fidelity, depth)
        job = self._job(
            *given,
            effort=effort,
            time_limit=time_limit,
            reasons=reasons,
            regions=regions,
            survival=survival,
            also=also,
        )
        return job.explain([row])[0]

    def explain_many(
        self,
        inputs: Any,
        *,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        prefer: str = "balanced",
        count: int = 5,
        method: str = "auto",
        seed: int = 0,
        constraints: RowRules = None,
        fidelity: bool | Sequence[Any] = False,
        depth: int = 3,
        effort: str | None = None,
        time_limit: float | None = None,
        reasons: int = USUAL_REASONS,
        regions: bool = False,
        survival: float | None = None,
        also: Sequence[Any] = (),
    ) -> Explanations:
        """Explain many rows, with the answers of `explain` and several times its speed.

        Args:
            inputs: A table, or any iterable of rows.
            out: A results file to append to. The same call then resumes a killed run, if the model
                still gives its results.
            workers: How many processes to use.
            cluster: A Dask client, or a scheduler's address, in place of `workers`.
            prefer: What makes an answer good: "balanced", "few_changes", "easiest", "safest",
                "similar_cases" or "typical". T-COL's letters "a" to "e" stand for the last five.
            count: The most answers for a row, up to 100.
            method: "auto"; "exact", for one answer and its proof, under "easiest" or
                "few_changes"; or "tcol", for the paper's method.
            seed: The same seed gives the same answers.
            constraints: Rules besides the explainer's own, or a function from a row to them.
            fidelity: Report the share of other models that accept each answer: True for five
                built-in ones, or a list of your own fitted models.
            depth: The depth of T-COL's local greedy trees, from 3 to 9.
            effort: How a number's move is measured: "percentile", the share of people that it
                passes, or "range", its share of the column's range. Default: "percentile" for
                "balanced", else "range".
            time_limit: The most seconds of search for a row, after which it has the answers
                found so far. They then depend on the machine's speed.
            reasons: The most reasons to give for a row that misses the target, or 0 for none.
            regions: Widen each answer to a `region`, in which every point is an answer too.
            survival: The wanted chance, from 0.5 to below 1, that an answer outlasts a retraining.
                Default: 0.9 for "balanced"; the other preferences ask for none.
            also: Other fitted models that must accept each answer too, such as next year's.

        Returns:
            `Explanations` in the order of the rows. A row that cannot be used is "failed".

        Raises:
            InputError: An option is wrong, or `out` holds another run or outdated results.
            ModelError: The model fails on every row.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
            >>> def model(rows):
            ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
            >>> explainer = butfor.TabularExplainer(model, data, "yes")
            >>> results = explainer.explain_many(data.iloc[[0, 89]])
            >>> [result.status for result in results]
            ['found', 'nothing_to_explain']
        """
        given = (prefer, count, method, seed, constraints, fidelity, depth)
        job = self._job(
            *given,
            effort=effort,
            time_limit=time_limit,
            reasons=reasons,
            regions=regions,
            survival=survival,
            also=also,
        )
        total = count_rows(inputs)
        rows = indexed(inputs)
        return run_many(job, rows, out=out, workers=workers, cluster=cluster, total=total)

    def menu(
        self,
        row: Any,
        *,
        max_changes: int = 2,
        constraints: RowRules = None,
        effort: str = "range",
        also: Sequence[Any] = (),
    ) -> Menu:
        """For each small set of columns, its answer of least effort, or a proof that it has none.

        Args:
            row: A Series, a dict, a one-row frame or an array.
            max_changes: The most columns in a set. The rules' own `max_changes` still holds.
            constraints: Rules besides the explainer's own, or a function from a row to them.
            effort: How a number's move is measured: "range" or "percentile".
            also: Other fitted models that must accept each answer too.

        Returns:
            A `Menu`, with an item for each set of the columns that the rules leave free.

        Raises:
            InputError: The row or an option is wrong, or there would be over 25,000 sets.
            ModelError: The model fails on the row or on a changed one.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
            >>> def model(rows):
            ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
            >>> menu = butfor.TabularExplainer(model, data, "yes").menu({"income": 45, "debt": 10})
            >>> menu[0].counterfactual.input
            {'income': 60, 'debt': 10}
        """
        validate("max_changes", max_changes, PositiveInt)
        check_choice("effort", effort, EFFORTS)
        check_source(constraints)
        values, settings = self._row(row), plain(self._settings)
        rules = self._compiled([self._constraints, constraints], values)
        options = TableOptions("easiest", 1, "exact", 0, 3, settings, None, reasons=0)
        others = [self._reference.beside(model) for model in _listed(also)]
        options = replace(options, effort=cast(EffortKind, effort), also=others)
        standing, items = menu_of(self._reference, values, rules, int(max_changes), options)
        return Menu(self._naming.named(standing, self._naming.id_of(row, values)), items)

    def audit(
        self,
        rows: Any,
        *,
        by: Any = None,
        bands: Mapping[Any, Sequence[float]] | None = None,
        actions: int = 3,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        **options: Any,
    ) -> Audit:
        """Audit a population: who is rejected, who has no way out, and who must do more.

        Args:
            rows: A table of applicants, accepted or not. It may hold columns that the model does
                not read.
            by: A column, or a list of columns to cross. A quantity is cut at its quartiles.
            bands: For a column of `by`, the numbers at which its bands start: `{"age": [30, 50]}`.
            actions: How many common actions to choose, up to 10, or 0 for none.
            out: A results file for the rows' own answers. A killed audit resumes from it, and so
                does one with another `by`.
            workers: How many processes explain the rows.
            cluster: A Dask client, or a scheduler's address, in place of `workers`.
            **options: Those of `explain`, such as `constraints`, `also` and `seed`. Here the
                defaults are `prefer="easiest"`, `effort="percentile"`, `count=1` and `reasons=0`.

        Returns:
            An `Audit`, which prints as text, shows in a notebook, and can be saved.

        Raises:
            InputError: There are no rows, `by` names no column or makes over 60 groups, an option
                is wrong, or `out` holds another run.
            ModelError: The model fails on every row.

        Example:
            >>> import pandas as pd
            >>> rows = pd.DataFrame({"income": [*range(100), *range(30, 130)]})
            >>> explainer = butfor.TabularExplainer(lambda r: r.income >= 90, rows, True)
            >>> gap = explainer.audit(rows.assign(sex=["F"] * 100 + ["M"] * 100), by="sex").gaps[0]
            >>> gap.groups, gap.measure, gap.significant
            (('F', 'M'), 'effort', True)
        """
        actions = validate("actions", actions, Annotated[int, Interval(ge=0, le=MOST_ACTIONS)])
        batch: dict[str, Any] = {"out": out, "workers": workers, "cluster": cluster}
        setting, population = self._population(rows, options)
        return audit_of(setting, population, by=by, bands=bands, actions=actions, **batch)

    def common_actions(
        self,
        rows: Any,
        *,
        count: int = 3,
        constraints: RowRules = None,
        effort: str = "percentile",
        also: Sequence[Any] = (),
        seed: int = 0,
    ) -> Actions:
        """A few rules that between them get most rejected rows accepted, at the least effort.

        Args:
            rows: A table. Some of its rejected rows choose the actions, and others verify them.
            count: The most actions, up to 10.
            constraints: Rules besides the explainer's own, or a function from a row to them.
            effort: How a number's move is measured: "percentile" or "range".
            also: Other fitted models that must accept too.
            seed: The same seed gives the same actions.

        Returns:
            `Actions`, with their coverage and the trade-off from one action to ten.

        Raises:
            InputError: There are no rows, or an option is wrong.
            ModelError: The model fails on every row.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> explainer.common_actions(data)[0].text
            'If income is below 50, bring it to 50'
        """
        count = validate("count", count, Annotated[int, Interval(ge=1, le=MOST_ACTIONS)])
        options = {"constraints": constraints, "effort": effort, "also": also, "seed": seed}
        return common_actions(*self._population(rows, options), count, int(seed))

    def measure(
        self, row: Any, answers: Any, *, fidelity: bool | Sequence[Any] = False
    ) -> TableMetrics:
        """Measure one row's counterfactuals, whichever tool found them.

        Args:
            row: The original row.
            answers: A `Result`, or the changed rows as a table.
            fidelity: Also measure data fidelity: True for the built-in models, or a list of yours.

        Returns:
            Their `TableMetrics`.

        Raises:
            InputError: A row lacks a column or holds an unusable value.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
            >>> def model(rows):
            ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
            >>> explainer = butfor.TabularExplainer(model, data, "yes")
            >>> theirs = pd.DataFrame({"income": [60, 50], "debt": [10, 5]})
            >>> metrics = explainer.measure({"income": 45, "debt": 10}, theirs)
            >>> metrics.validity, metrics.sparsity
            (0.5, 1.5)
        """
        if isinstance(answers, Result):
            answers = [counterfactual.input for counterfactual in answers.counterfactuals]
        elif isinstance(answers, dict | pd.Series):
            answers = [answers]
        count_rows(answers)
        reference, fidelity_of = self._reference, fidelity_from(self._reference, fidelity)
        rows = [self._row(item) for item in [row, *each_row(answers)]]
        problem = make_problem(reference, rows, [self._rules] * len(rows))
        first = problem.call_model(problem.origins[:1], np.zeros(1, np.intp), predict=True)
        problem = replace(problem, wanted=np.repeat(reference.goal.wanted(first), len(rows)))
        points, owner = problem.origins[1:], np.arange(1, len(rows))
        return measure(
            problem, points, fidelity_of(problem, points, owner) if fidelity_of else None
        )

    def _population(self, rows: Any, given: dict[str, Any]) -> tuple[Setting, Population]:
        options = (TabularExplainer.explain.__kwdefaults__ or {}) | LEAST_EFFORT
        for name in given:
            check_choice("option", name, options)
        options |= {name: value for name, value in given.items() if value is not None}
        job, sources = self._job(**options), [self._constraints, options["constraints"]]
        rules = partial(self._compiled, sources)
        setting = Setting(
            self._reference,
            self._row,
            rules if any(map(callable, sources)) else rules({}),
            options["effort"],
            [self._reference.beside(model) for model in _listed(options["also"])],
            self._naming.glossary,
            self._naming.sources,
        )
        return setting, Population(rows, job, self._reference.schema.columns)

    def _job(
        self,
        prefer: str,
        count: int,
        method: str,
        seed: int,
        constraints: RowRules,
        fidelity: bool | Sequence[Any],
        depth: int,
        *,
        effort: str | None,
        time_limit: float | None,
        reasons: int,
        regions: bool,
        survival: float | None,
        also: Sequence[Any],
    ) -> Job:
        prefer = _LETTERS.get(prefer, prefer) if isinstance(prefer, str) else prefer
        check_choice("preference", prefer, PREFERENCES)
        check_choice("method", method, ["auto", "exact", "tcol"])
        if method == "exact" and not PREFERENCES[prefer].is_minimal:
            raise InputError(
                f"The method 'exact' proves the least change, which {prefer!r} does not seek. "
                "Set prefer to 'easiest' or 'few_changes'."
            )
        validate("count", count, Annotated[int, Interval(ge=1, le=_MOST_ANSWERS)])
        validate("seed", seed, NonNegativeInt)
        validate("depth", depth, Annotated[int, Interval(ge=3, le=9)])
        check_source(constraints)
        sources = [rules for rules in (self._constraints, constraints) if rules is not None]
        settings = self._settings | {"prefer": prefer, "count": count, "method": method}
        settings |= {"depth": depth} if method == "tcol" else {}
        if effort is not None:
            check_choice("effort", effort, EFFORTS)
            settings["effort"] = effort
        if validate("time_limit", time_limit, PositiveFloat | None) is not None:
            settings["time_limit"] = time_limit
        if validate("reasons", reasons, NonNegativeInt) != USUAL_REASONS:
            settings["reasons"] = reasons
        if survival is not None:
            validate("survival", survival, Annotated[float, Interval(ge=0.5, lt=1)])
            if method != "auto":
                raise InputError(f"The method {method!r} buys no margin. Leave survival out.")
            settings["survival"] = survival
        models = _listed(also)
        others = [self._reference.beside(model) for model in models]
        if others:
            settings["also"] = [name_of(model) for model in models]
        if validate("regions", regions, bool):
            settings["regions"] = True
        settings["constraints"] = [
            stated(rules) if isinstance(rules, Constraints) else name_of(rules) for rules in sources
        ]
        fidelity_of = fidelity_from(self._reference, fidelity)
        settings = plain(settings | ({"fidelity": fidelity} if fidelity_of else {}))
        usual_effort = PREFERENCES[prefer].effort
        options = TableOptions(
            prefer,
            int(count),
            method,
            int(seed),
            int(depth),
            settings,
            fidelity_of,
            effort=cast(EffortKind, effort or usual_effort),
            time_limit=time_limit,
            reasons=int(reasons),
            regions=bool(regions),
            survival=survival and float(survival),
            also=others,
        )
        shared = None if any(map(callable, sources)) else self._compiled(sources, {})

        def explain(inputs: Sequence[Any]) -> list[Result]:
            rows = [self._row(item) for item in inputs]
            rule_sets = [shared or self._compiled(sources, row) for row in rows]
            ids = list(map(self._naming.id_of, inputs, rows))
            results = solve(make_problem(self._reference, rows, rule_sets, method), options)
            return list(map(self._naming.named, results, ids))

        def recheck(stored: Sequence[Stored]) -> list[str | None]:
            results = [one.result for one in stored]
            rows = [self._row(result.original) for result in results]
            rule_sets = [shared or self._compiled(sources, row) for row in rows]
            return changes_since(results, self._reference, rows, rule_sets, rules_vary=not shared)

        return Job(
            "tabular",
            explain,
            settings,
            int(seed),
            lambda: self._fingerprints(sources, others),
            chunk_size=chunk_size(len(self._reference.schema.features), count),
            original=self._original,
            recheck=recheck,
            identify=lambda item: self._naming.id_of_failed(item, self._original(item)),
            caller_works=True,
        )

    def _compiled(self, sources: Sequence[RowRules], row: Row) -> CompiledRules:
        rule_sets = [rules for source in sources if (rules := rules_for(source, row))]
        if len(rule_sets) == 1 and rule_sets[0] is self._constraints:
            return self._rules
        for rules in rule_sets:
            if rules is not self._constraints:
                check_same_table(rules, self._reference.schema)
        return CompiledRules(self._reference.schema, rule_sets)

    def _row(self, item: Any) -> Row:
        schema = self._reference.schema
        return schema.matched(as_row(bare(item), schema.columns))

    def _original(self, item: Any) -> Any:
        try:
            return as_row(bare(item), self._reference.schema.columns)
        except InputError:
            return plain(item)

    def _fingerprints(
        self, sources: Sequence[RowRules], also: Sequence[Reference]
    ) -> dict[str, str]:
        reference = self._reference
        functions = [
            function
            for rules in sources
            for function in (
                [*rules.checks, *rules.derived.values()]
                if isinstance(rules, Constraints)
                else [rules]
            )
        ]
        probes = [each.model.probe_outputs for each in (reference, *also)]
        return {
            **reference.fingerprints(),
            **self._naming.fingerprints,
            "model": fingerprint([f"{value:.6g}" for probe in probes for value in probe.flat]),
            "rules": fingerprint([object_fingerprint(function) for function in functions]),
        }


def _listed(models: Any) -> list[Any]:
    """One model may be given without a list."""
    return list(models) if isinstance(models, list | tuple) else [] if models is None else [models]

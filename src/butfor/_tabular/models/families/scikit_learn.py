"""scikit-learn's estimators, Pipelines and searches."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

from butfor._tabular.arrays import Floats
from butfor._tabular.models.families.base import Adapter, Coefficients
from butfor._tabular.models.families.steps import trace
from butfor._tabular.models.lineage import Lineage, UnreadableError
from butfor._tabular.models.links import Link
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, for_output, single_precision_cut

_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_COMMITTEES = ("Voting", "Stacking", "OneVs", "MultiOutput")
_LINEAR = ("sklearn.linear_model.", "sklearn.svm.", "sklearn.discriminant_analysis")

_MISFITS = (AttributeError, LookupError, ValueError)
"""From reading steps that do not fit the table. Calling the model will say what is wrong."""


class _OwnCode:
    """Stands for what a user's subclass adds, so that nothing behind it counts as understood."""

    def transform(self, table: Any) -> Any:
        return table


class ScikitLearn(Adapter):
    @staticmethod
    def handles(model: Any) -> bool:
        return isinstance(model, BaseEstimator)

    @cached_property
    def _members(self) -> list[Adapter]:
        """The models inside it that get its own columns."""
        model = self.model
        if isinstance(model, Pipeline):
            inner = [] if _steps(model) else [model.steps[-1][1]]
        elif hasattr(model, "calibrated_classifiers_"):
            inner = [each.estimator for each in model.calibrated_classifiers_]
        elif type(model).__name__.startswith(_COMMITTEES):
            inner = getattr(model, "estimators_", [])
        elif type(model).__name__ == "FrozenEstimator":
            inner = [model.estimator]
        elif type(model).__name__.endswith(("ThresholdClassifier", "ThresholdClassifierCV")):
            inner = [getattr(model, "estimator_", model.estimator)]
        else:
            inner = [getattr(model, "best_estimator_", None)]
        return [self._adapter_for(each, self.table) for each in inner if each is not None]

    @property
    def feature_names(self) -> list[str] | None:
        own = super().feature_names
        if own is not None or self._members:
            return own or self._members[0].feature_names
        # A first step of the user's own may keep no names, while a later one knows the order.
        steps, estimator = self.unwrapped()
        later = (self._adapter_for(each).feature_names for each in [*steps, estimator] if steps)
        columns = sorted(str(name).replace(" ", "_") for name in self.table.columns)
        fits = (n for n in later if n and sorted(each.replace(" ", "_") for each in n) == columns)
        return next(fits, None)

    @property
    def classes(self) -> list[Any] | None:
        return [-1, 1] if is_outlier_detector(self.model) else super().classes

    @property
    def is_regressor(self) -> bool:
        return bool(is_regressor(self.model))

    @property
    def missing_code(self) -> float | None:
        return self._members[0].missing_code if self._members else None

    def category_columns(self) -> list[int]:
        if self._members:
            return sorted({at for member in self._members for at in member.category_columns()})
        steps, estimator = self.unwrapped()
        if not steps:
            return []
        with suppress(*_MISFITS):
            lineages = self._lineages()
            native = self._adapter_for(estimator).category_columns() if lineages else ()
            coded = [each for each in lineages if each.is_encoded]
            coded += [lineages[at] for at in native if lineages[at].shape == "linear"]
            named = _encoded_names(steps[0])
            found = {each.source for each in coded if each.source is not None}
            return sorted(found | set(np.flatnonzero(self.table.columns.isin(named)).tolist()))
        return []

    def _lineages(self) -> list[Lineage]:
        """Their sources are positions."""
        table = self.table.set_axis(range(self.table.shape[1]), axis="columns")
        return trace(self.unwrapped()[0], table) or []

    @property
    def lists_all_levels(self) -> bool:
        return all(member.lists_all_levels for member in self._members)

    def levels(self) -> dict[int, list[Any]]:
        lists = [pair for member in self._members for pair in member.levels().items()]
        with suppress(*_MISFITS):
            # An encoder's many columns share one tuple of levels.
            own = {id(each.levels): each for each in self._lineages()} if not self._members else {}
            lists += [(each.source, each.levels) for each in own.values() if each.levels]
        found: dict[int, list[Any]] = {}
        for position, levels in lists:
            found.setdefault(position, []).extend(levels)
        return found

    def ignored_columns(self) -> list[int]:
        if self._members:
            return sorted(set.intersection(*(set(m.ignored_columns()) for m in self._members)))
        first: Any = next(iter(self.unwrapped()[0]), None)
        while type(first) is Pipeline:
            first = first.steps[0][1]
        if type(first) is not ColumnTransformer or not hasattr(first, "transformers_"):
            return []
        taken = first._transformer_to_input_indices
        read = {at for name, part, _ in first.transformers_ if part != "drop" for at in taken[name]}
        return sorted(set(range(first.n_features_in_)) - read)

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        if len(self._members) == 1:
            return self._members[0].prepared(frame, bare=bare)
        return super().prepared(frame, bare=bare)

    @property
    def has_trees(self) -> bool:
        model = self.model
        parts = [part for _, part in model.steps] if isinstance(model, Pipeline) else []
        parts += list(getattr(model, "estimators_", []))
        inner = [*self._members, *map(self._adapter_for, parts)]
        is_trees = isinstance(model, (BaseDecisionTree, *_BOOSTED, *_HISTOGRAM))
        return is_trees or any(each.has_trees for each in inner)

    def unwrapped(self) -> tuple[list[Any], Any]:
        model = self.model
        if hasattr(model, "best_estimator_"):
            steps, last = [], model.best_estimator_
        elif isinstance(model, Pipeline):
            steps, last = _steps(model), model.steps[-1][1]
        else:
            own = getattr(model, "_preprocessor", None) if type(model) in _HISTOGRAM else None
            return [] if own is None else [own], model
        if not type(model).__module__.startswith(("sklearn.", "imblearn.")):
            steps = [_OwnCode(), *steps]
        inner, estimator = self._adapter_for(last).unwrapped()
        return steps + inner, estimator

    def coefficients(self) -> Coefficients | None:
        model = self.model
        if not type(model).__module__.startswith(_LINEAR) or not hasattr(model, "coef_"):
            return None
        weights = np.atleast_2d(self.matrix(model.coef_)).T
        intercept = np.broadcast_to(model.intercept_, weights.shape[1]).astype(float)
        link: Link = "identity"
        if hasattr(model, "predict_proba"):
            link = "logistic" if weights.shape[1] == 1 else "softmax"
        elif is_classifier(model):
            link = "sign"
        elif type(getattr(getattr(model, "_base_loss", None), "link", None)).__name__ == "LogLink":
            link = "exp"
        # With more classes, an SVC has a sum for each pair of them.
        is_pairwise = hasattr(model, "support_vectors_") and weights.shape[1] > 1
        return None if is_pairwise else Coefficients(weights, intercept, link)

    def trees(self) -> Ensemble | None:
        kind = type(self.model)  # Not a subclass, which may predict in another way.
        if kind in (DecisionTreeClassifier, DecisionTreeRegressor):
            return _averaged([self.model])
        if kind in _FORESTS:
            return _averaged(self.model.estimators_)
        if kind in _BOOSTED:
            return _boosted(self.model)
        if kind in _HISTOGRAM:
            return _histogram(self.model)
        if self.has_trees:
            raise UnreadableError(f"the trees of its {kind.__name__} cannot be copied")
        return None


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps[:-1] if hasattr(step, "transform")]


def _encoded_names(step: Any) -> list[Any]:
    """The columns of a first step's encoders, whatever else is understood, and whoever wrote it."""
    if isinstance(step, ColumnTransformer):
        return [name for _, part, _ in step.transformers_ for name in _encoded_names(part)]
    if isinstance(step, Pipeline) and isinstance(step.steps[0][1], ColumnTransformer):
        return _encoded_names(step.steps[0][1])
    for inner in _leaves(step):
        if isinstance(inner, KBinsDiscretizer):
            break
        if hasattr(inner, "categories_"):
            return list(getattr(step, "feature_names_in_", ()))
    return []


def _leaves(step: Any) -> Iterator[Any]:
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            yield from _leaves(inner)
    else:
        yield step


def _from_sklearn(tree: Any, value: Floats) -> Tree:
    cut, missing_left = single_precision_cut(tree.threshold), tree.missing_go_to_left.astype(bool)
    return Tree(tree.feature, cut, missing_left, tree.children_left, tree.children_right, value)


def _averaged(members: list[Any]) -> Ensemble:
    count = len(members)
    trees = [_from_sklearn(member.tree_, member.tree_.value[:, 0] / count) for member in members]
    return Ensemble(trees, averaged=True)


def _boosted(model: Any) -> Ensemble:
    rate = model.learning_rate
    return Ensemble(
        [
            _from_sklearn(one.tree_, for_output(one.tree_.value[:, 0, 0] * rate, k, len(stage)))
            for stage in model.estimators_
            for k, one in enumerate(stage)
        ]
    )


def _histogram(model: Any) -> Ensemble:
    trees = []
    for stage in model._predictors:
        for output, predictor in enumerate(stage):
            nodes = predictor.nodes
            bits = predictor.raw_left_cat_bitsets.view(np.uint8)
            bits = np.unpackbits(bits, axis=1, bitorder="little")
            codes = {
                int(node): np.flatnonzero(bits[nodes["bitset_idx"][node]])
                for node in np.flatnonzero(nodes["is_categorical"])
            }
            column = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
            split = (column, nodes["num_threshold"], nodes["missing_go_to_left"].astype(bool))
            value = for_output(nodes["value"], output, len(stage))
            trees.append(Tree(*split, nodes["left"], nodes["right"], value, codes))
    return Ensemble(trees)

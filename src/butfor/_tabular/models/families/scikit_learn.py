"""scikit-learn's estimators, Pipelines and searches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from butfor._tabular.arrays import Floats
from butfor._tabular.models.families.base import Adapter, Coefficients
from butfor._tabular.models.links import Link
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, for_output, single_precision_cut

_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_LINEAR = ("sklearn.linear_model.", "sklearn.svm.", "sklearn.discriminant_analysis")


class _OwnCode:
    """Stands for what a user's subclass adds, so that nothing behind it counts as understood."""

    def transform(self, table: Any) -> Any:
        return table


class ScikitLearn(Adapter):
    @staticmethod
    def handles(model: Any) -> bool:
        return isinstance(model, BaseEstimator)

    def encoded_columns(self) -> Iterator[Any]:
        step = getattr(self.model, "best_estimator_", self.model)
        while isinstance(step, Pipeline):
            step = step.steps[0][1]
        parts = getattr(step, "transformers_", ()) if isinstance(step, ColumnTransformer) else ()
        for part in [step, *(part for _, part, _ in parts)]:
            if _encodes(part):
                yield from getattr(part, "feature_names_in_", ())

    def unwrapped(self) -> tuple[list[Any], Any]:
        model = self.model
        if hasattr(model, "best_estimator_"):
            steps, last = [], model.best_estimator_
        elif isinstance(model, Pipeline):
            steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
            last = model.steps[-1][1]
        else:
            own = model._preprocessor if type(model) in _HISTOGRAM else None  # Its own encoder.
            return [] if own is None else [own], model
        if not type(model).__module__.startswith(("sklearn.", "imblearn.")):
            steps = [_OwnCode(), *steps]
        inner, estimator = ScikitLearn(last).unwrapped()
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
        return _histogram(self.model) if kind in _HISTOGRAM else None


def _encodes(step: Any) -> bool:
    if isinstance(step, Pipeline):
        return any(_encodes(inner) for _, inner in step.steps)
    return hasattr(step, "categories_")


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

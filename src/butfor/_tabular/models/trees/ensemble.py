"""The trees of scikit-learn, XGBoost and LightGBM in one form, over the columns that they see."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Tree:
    """Arrays over the nodes. A value goes left if it is at most the threshold."""

    column: Ints
    """Negative at a leaf."""
    threshold: Floats
    gap_left: Bools
    left: Ints
    right: Ints
    value: Floats
    """What a leaf adds to each output."""
    left_codes: dict[int, Any] = field(default_factory=dict)
    """For a node that splits a category natively, the codes that go left."""


@dataclass(frozen=True)
class Ensemble:
    trees: list[Tree]
    averaged: bool = False
    """Whether the sum of the leaves is the output itself, with no offset or link."""
    sparse_zero_is_gap: bool = False


def read(estimator: Any) -> Ensemble | None:
    """The estimator's trees, or None if it is not an ensemble that we know."""
    from sklearn import ensemble as e
    from sklearn import tree

    kind = type(estimator)
    if kind in (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor):
        return _averaged([estimator])
    forests = (e.RandomForestClassifier, e.RandomForestRegressor)
    if kind in (*forests, e.ExtraTreesClassifier, e.ExtraTreesRegressor):
        return _averaged(estimator.estimators_)
    if kind in (e.GradientBoostingClassifier, e.GradientBoostingRegressor):
        return _boosted(estimator)
    if kind in (e.HistGradientBoostingClassifier, e.HistGradientBoostingRegressor):
        return _histogram(estimator)
    if kind.__module__.startswith("xgboost."):
        return _xgboost(estimator)
    if kind.__module__.startswith(("lightgbm.", "butfor.")) and hasattr(estimator, "booster_"):
        return _lightgbm(estimator.booster_)
    return None


def single_precision_cut(threshold: Floats) -> Floats:
    """The largest double that is at most `threshold` once it is rounded to single precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = threshold.astype(np.float32)
        below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        cut = np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
    return np.where(np.isfinite(threshold), cut, threshold)


def _from_sklearn(tree: Any, value: Floats) -> Tree:
    cut, gap_left = single_precision_cut(tree.threshold), tree.missing_go_to_left.astype(bool)
    return Tree(tree.feature, cut, gap_left, tree.children_left, tree.children_right, value)


def _averaged(members: list[Any]) -> Ensemble:
    count = len(members)
    trees = [_from_sklearn(member.tree_, member.tree_.value[:, 0] / count) for member in members]
    return Ensemble(trees, averaged=True)


def _for_output(value: Any, output: int, outputs: int) -> Floats:
    return np.asarray(np.outer(value, np.arange(outputs) == output), dtype=float)


def _boosted(model: Any) -> Ensemble:
    rate = model.learning_rate
    return Ensemble(
        [
            _from_sklearn(one.tree_, _for_output(one.tree_.value[:, 0, 0] * rate, k, len(stage)))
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
            value = _for_output(nodes["value"], output, len(stage))
            trees.append(Tree(*split, nodes["left"], nodes["right"], value, codes))
    return Ensemble(trees)


def _xgboost(model: Any) -> Ensemble:
    booster = model.get_booster()
    if booster.attr("best_iteration") is not None:
        booster = booster[: int(booster.attr("best_iteration")) + 1]
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    outputs = max(saved["tree_info"]) + 1
    pairs = zip(saved["trees"], saved["tree_info"], strict=True)
    return Ensemble([_from_xgboost(*pair, outputs) for pair in pairs], sparse_zero_is_gap=True)


def _from_xgboost(tree: dict[str, Any], output: int, outputs: int) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    gap_left = np.array(tree["default_left"], bool)
    conditions = np.array(tree["split_conditions"], np.float32)
    # XGBoost goes left when strictly below, and right for the listed categories.
    cut = single_precision_cut(np.nextafter(conditions, np.float32(-np.inf)).astype(float))
    codes = {}
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    for node, (start, size) in zip(tree["categories_nodes"], spans, strict=True):
        codes[node] = tree["categories"][start : start + size]
        left[node], right[node], gap_left[node] = right[node], left[node], not gap_left[node]
    column = np.where(left < 0, -1, tree["split_indices"])
    return Tree(column, cut, gap_left, left, right, _for_output(conditions, output, outputs), codes)


def _lightgbm(booster: Any) -> Ensemble:
    saved = booster.dump_model()
    outputs = saved["num_tree_per_iteration"]
    return Ensemble(
        [
            _from_lightgbm(tree["tree_structure"], number % outputs, outputs)
            for number, tree in enumerate(saved["tree_info"])
        ]
    )


def _from_lightgbm(root: dict[str, Any], output: int, outputs: int) -> Tree:
    nodes, splits, codes = [root], [], {}
    for number, node in enumerate(nodes):  # The list grows as children are met.
        if "split_feature" not in node:
            splits.append((-1, 0.0, False, 0, 0))
            continue
        if node["decision_type"] == "==":
            codes[number] = [int(code) for code in str(node["threshold"]).split("||")]
            threshold, gap_left = 0.0, False
        else:
            threshold = node["threshold"]
            # A column that had no gaps in training reads a gap as zero.
            gap_left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
        splits.append((node["split_feature"], threshold, gap_left, len(nodes), len(nodes) + 1))
        nodes += [node["left_child"], node["right_child"]]
    column, cut, gaps, left, right = map(np.array, zip(*splits, strict=True))
    value = _for_output([node.get("leaf_value", 0.0) for node in nodes], output, outputs)
    return Tree(column, cut, gaps, left, right, value, codes)

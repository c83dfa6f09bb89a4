"""One adapter for each family of models. Nothing outside this folder knows a library's insides."""

from typing import Any

import pandas as pd

from butfor._tabular.models.families.base import Adapter
from butfor._tabular.models.families.catboost import CatBoost
from butfor._tabular.models.families.lightgbm import LightGBM
from butfor._tabular.models.families.onnx import Onnx
from butfor._tabular.models.families.scikit_learn import ScikitLearn
from butfor._tabular.models.families.torch import Torch
from butfor._tabular.models.families.xgboost import XGBoost

__all__ = ["Adapter", "adapter_for"]

_FAMILIES = (XGBoost, LightGBM, CatBoost, Onnx, Torch, ScikitLearn, Adapter)
"""The most particular first: the boosters' estimators are scikit-learn's too."""


def adapter_for(model: Any, table: pd.DataFrame | None = None) -> Adapter:
    """`table` is some rows as the model gets them, for whatever is asked about their columns."""
    return next(family for family in _FAMILIES if family.handles(model))(model, table, adapter_for)

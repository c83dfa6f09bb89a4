"""One adapter for each family of models. Nothing outside this folder knows a library's insides."""

from typing import Any

from butfor._tabular.models.families.base import Adapter
from butfor._tabular.models.families.lightgbm import LightGBM
from butfor._tabular.models.families.scikit_learn import ScikitLearn
from butfor._tabular.models.families.xgboost import XGBoost

_FAMILIES = (XGBoost, LightGBM, ScikitLearn, Adapter)
"""The most particular first: the boosters' estimators are scikit-learn's too."""


def adapter_for(model: Any) -> Adapter:
    return next(family for family in _FAMILIES if family.handles(model))(model)

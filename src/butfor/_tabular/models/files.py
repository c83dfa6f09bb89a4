"""Model files. No format that runs code is opened without the user's word."""

import re
from typing import Any

from butfor._core.errors import ButforError, InputError, UnavailableError, first_line
from butfor._files.decoding import read_bytes
from butfor._files.imports import import_object, names_an_object
from butfor._tabular.models.families import lightgbm, xgboost

# Types that ordinary fitted models hold and that skops does not trust by itself.
_MODEL_TYPES = re.compile(
    r"numpy\.dtype|collections\.(OrderedDict|defaultdict)"
    r"|sklearn\.(tree\._tree\.Tree|compose\._column_transformer\._RemainderColsList"
    r"|_loss\.\w+\.\w+|ensemble\._hist_gradient_boosting\.\w+\.\w+|calibration\._\w+"
    r"|neighbors\._\w+_tree\.\w+Tree|metrics\._dist_metrics\.\w+"
    r"|neural_network\._stochastic_optimizers\.\w+Optimizer)"
    r"|xgboost\.(core\.Booster|sklearn\.XGB\w+)|lightgbm\.(basic\.Booster|sklearn\.LGBM\w+)"
)


def load_model_file(spec: str, *, trust: bool = False) -> Any:
    """A model from `module:name`, `file.py:name`, or a skops, XGBoost, LightGBM or pickle file."""
    if names_an_object(spec):
        return import_object(spec)
    data = read_bytes(spec)
    try:
        if data.startswith(b"PK"):
            return _load_skops(data, spec, trust)
        if data.startswith(b"{"):
            return xgboost.load(data)
        if data.startswith((b"tree\n", b"tree\r\n")):
            return lightgbm.SavedBooster(data)
        return _load_pickle(spec, trust)
    except ButforError:
        raise
    except ModuleNotFoundError as error:
        raise UnavailableError(f"Model '{spec}' needs the package {error.name}.") from error
    except Exception as error:
        raise UnavailableError(f"Cannot load model '{spec}': {first_line(error)}") from error


def _load_skops(data: bytes, spec: str, trust: bool) -> Any:
    from skops import io

    types = io.get_untrusted_types(data=data)
    unknown = [name for name in types if not _MODEL_TYPES.fullmatch(name)]
    if unknown and not trust:
        raise InputError(
            f"'{spec}' holds {', '.join(unknown[:3])}, which could run code. "
            "If you trust its author, add --trust-model."
        )
    return io.loads(data, trusted=types)


def _load_pickle(spec: str, trust: bool) -> Any:
    if not trust:
        raise InputError(
            f"'{spec}' is not a skops, XGBoost or LightGBM file. If it is a pickle or joblib file, "
            "opening it runs its code: if you trust its author, add --trust-model."
        )
    import joblib

    return joblib.load(spec)

"""Model files. No format that runs code is opened without the user's word."""

import codecs
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from butfor._core.errors import ButforError, InputError, UnavailableError, first_line
from butfor._files.decoding import read_bytes
from butfor._files.imports import import_object, names_an_object
from butfor._files.opening import check_archive
from butfor._tabular.models.families import adapter_for, catboost, lightgbm, onnx, torch, xgboost

# Types that ordinary fitted models hold and that skops does not trust by itself. None of them
# imports, opens a file or runs text, and what a `partial` or a scorer calls is checked in its turn.
_MODEL_TYPES = re.compile(
    r"builtins\.(object|range)|functools\.partial|collections\.(OrderedDict|defaultdict)"
    r"|numpy\.(dtype|number|integer|floating)"
    r"|sklearn\.(tree\._tree\.Tree|_loss\.\w+\.\w+|calibration\._\w+"
    r"|compose\._column_transformer\.(_RemainderColsList|make_column_selector)"
    r"|ensemble\._hist_gradient_boosting\.\w+\.\w+"
    r"|feature_selection\._\w+\.(chi2|(f|r|mutual_info)_(classif|regression))"
    r"|gaussian_process\.(kernels\.[A-Z]\w+|_gpc\._Binary\w+)"
    r"|metrics\.(_dist_metrics\.\w+|_scorer\._\w*Scorer|_\w+\.[a-z]\w+_(score|loss|error))"
    r"|model_selection\.(_split\.\w*(KFold|Split|Out)|_classification_threshold\._CurveScorer)"
    r"|neighbors\._\w+_tree\.\w+Tree|neural_network\._stochastic_optimizers\.\w+Optimizer"
    r"|utils\.(_bunch\.Bunch|_metadata_requests\.\w*MetadataRequest|validation\.check_array))"
    r"|xgboost\.(core\.Booster|sklearn\.XGB\w+)|lightgbm\.(basic\.Booster|sklearn\.LGBM\w+)"
)


def load_model_file(spec: str, *, trust: bool = False, missing: float | None = None) -> Any:
    """A model from `module:name`, `file.py:name` or a file, with scikit-learn's methods.

    `missing` is the `missing=` of an XGBoost booster, which neither it nor its file keeps.
    """
    model = adapter_for(import_object(spec) if names_an_object(spec) else _load(spec, trust)).model
    if missing is not None:
        if not isinstance(model, xgboost.BoosterEstimator):
            raise InputError(
                f"--missing is for XGBoost's boosters and files, and '{spec}' is none."
            )
        model.missing = missing
    return model


def _load(spec: str, trust: bool) -> Any:
    # Windows tools may put a byte order mark before a text file.
    data = read_bytes(spec).removeprefix(codecs.BOM_UTF8)
    if spec.endswith(".py"):
        raise InputError(f"'{spec}' is code. Name the model in it, as in {spec}:model.")
    try:
        if data.startswith(b"PK"):
            check_archive(data, spec, "If it is sound, save it without compression.")
            if torch.is_torch_file(zipfile.ZipFile(io.BytesIO(data))):
                _check_trust(trust, f"'{spec}' is a torch file, and opening it may run its code")
                return torch.load(spec)
            return _load_skops(data, spec, trust)
        if data.startswith(b"CBM1"):
            return catboost.load(spec, "cbm")
        if data.startswith(b"{"):
            return catboost.load(spec, "json") if b'"features_info"' in data else xgboost.load(data)
        if data.startswith((b"tree\n", b"tree\r\n")):
            return lightgbm.load(data)
        if data.startswith(b"\x08"):  # The field of an ONNX file's version.
            return onnx.load(spec)
        return _load_pickle(spec, trust)
    except ButforError:
        raise
    except ModuleNotFoundError as error:
        raise UnavailableError(f"Model '{spec}' needs the package {error.name}.") from error
    except Exception as error:
        raise UnavailableError(f"Cannot load model '{spec}': {first_line(error)}") from error


def _check_trust(trust: bool, danger: str) -> None:
    if not trust:
        raise InputError(f"{danger}. If you trust its author, add --trust-model.")


@contextmanager
def _without_extras() -> Iterator[None]:
    """skops imports all of scikit-learn, and with it torch, Dask and pytest, taking seconds."""
    names = [f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask", "cupy")]
    hidden: dict[str, Any] = dict.fromkeys({*names, "pytest"} - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _load_skops(data: bytes, spec: str, trust: bool) -> Any:
    with _without_extras():
        import skops.io

    types = skops.io.get_untrusted_types(data=data)
    if unknown := [name for name in types if not _MODEL_TYPES.fullmatch(name)]:
        _check_trust(trust, f"'{spec}' holds {', '.join(unknown[:3])}, which could run code")
    return skops.io.loads(data, trusted=types)


def _load_pickle(spec: str, trust: bool) -> Any:
    import joblib

    _check_trust(
        trust,
        f"'{spec}' is not a skops, XGBoost, LightGBM, CatBoost or ONNX file. If it is a pickle or "
        "joblib file, opening it runs its code",
    )
    return joblib.load(spec)

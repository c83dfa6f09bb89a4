"""Plain data: what results hold, and its lossless form in strict JSON."""

import base64
import dataclasses
import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import PurePath
from typing import Any, NamedTuple

_SCALARS = (str, int, float, bool, type(None))
_are_scalars = frozenset(_SCALARS).issuperset


class Interval(NamedTuple):
    """Every number from `low` to `high`, both included. Unlike a list, it stays a tuple."""

    low: Any
    high: Any

    def __repr__(self) -> str:
        return repr(tuple(self))


# What JSON lacks is written as {"$tag": value}.
_READERS: dict[str, Callable[[Any], Any]] = {
    "$float": lambda text: math.nan if text == "nan" else float(text),
    "$datetime": dt.datetime.fromisoformat,
    "$date": dt.date.fromisoformat,
    "$time": dt.time.fromisoformat,
    "$timedelta": lambda parts: dt.timedelta(*parts),
    "$decimal": Decimal,
    "$bytes": base64.b64decode,
    "$interval": lambda ends: Interval(*ends),
    "$pairs": lambda pairs: {tuple(k) if isinstance(k, list) else k: v for k, v in pairs},
}


def plain(value: Any) -> Any:
    """A deep copy made of built-in types alone.

    NumPy and pandas scalars become Python's, sequences become lists, and pandas' NA becomes NaN.
    Anything else, a function for one, is reduced to its name: a result never holds a model.
    """
    if type(value) in _SCALARS:
        return value
    if type(value) is dict and _are_scalars(map(type, [*value, *value.values()])):
        return dict(value)  # A row, of which a batch makes millions.
    if isinstance(value, Mapping):
        return {_plain_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, Interval):
        return Interval(*map(plain, value))
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item) for item in value), key=repr)
    if type(value).__name__ in ("NAType", "NaTType"):
        return math.nan
    for method in ("to_pydatetime", "to_pytimedelta"):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    if isinstance(value, dt.date | dt.time | dt.timedelta | Decimal | bytes):
        return value
    if type(value).__name__ in ("datetime64", "timedelta64"):  # tolist() gives bare nanoseconds
        return plain(value.astype(f"{type(value).__name__}[us]").tolist())
    if hasattr(value, "tolist") and not isinstance(value, type):
        return plain(value.tolist())
    if isinstance(value, str):
        return str.__str__(value)
    for number in (int, float):
        if isinstance(value, number):
            return number(value)
    if isinstance(value, PurePath):
        return str(value)
    return name_of(value)


def _plain_key(key: Any) -> Any:
    return tuple(_plain_key(part) for part in key) if isinstance(key, tuple) else plain(key)


def name_of(thing: object) -> str:
    """A stable name for a function or object, free of memory addresses."""
    return str(getattr(thing, "__qualname__", None) or type(thing).__qualname__)


def is_missing(value: object) -> bool:
    """Whether a plain value is missing."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def encode(value: Any) -> Any:
    """Plain data or our dataclasses, as what `json.dumps` takes without NaN."""
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, dict):
        if all(isinstance(key, str) and key not in _READERS for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$pairs": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, Interval):
        return {"$interval": [encode(end) for end in value]}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if dataclasses.is_dataclass(value):
        # A field at its default of None is left out, which halves a typical file.
        return {
            field.name: encode(item)
            for field in dataclasses.fields(value)
            if (item := getattr(value, field.name)) is not None or field.default is not None
        }
    for kind in (dt.datetime, dt.date, dt.time):
        if isinstance(value, kind):
            return {f"${kind.__name__}": value.isoformat()}
    if isinstance(value, dt.timedelta):
        return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    if isinstance(value, Decimal):
        return {"$decimal": str(value)}
    return {"$bytes": base64.b64encode(value).decode()}


def ordinary(value: Any) -> Any:
    """Plain data or our dataclasses in JSON's own types, for readers that know no tags."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, dict):
        return {str(key): ordinary(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [ordinary(item) for item in value]
    if dataclasses.is_dataclass(value):
        return {f.name: ordinary(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.isoformat()


def decode_object(fields: dict[str, Any]) -> Any:
    """The `object_hook` that undoes `encode`."""
    if len(fields) == 1:
        ((tag, value),) = fields.items()
        if tag in _READERS:
            return _READERS[tag](value)
    return fields


def same(left: Any, right: Any) -> bool:
    """Equality of plain data, under which NaN equals NaN."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[k], right[k]) for k in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float) and isinstance(right, float) and math.isnan(left):
        return math.isnan(right)
    return bool(left == right)

"""What each column of the reference data is: a number, a category, or something never changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from butfor._core.errors import InputError, suggest
from butfor._core.plain import plain
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.dummies import SEPARATORS, is_binary
from butfor._tabular.data.frozen import number_role, text_role
from butfor._tabular.data.guesses import Guess, Kind, some
from butfor._tabular.data.names import names_code
from butfor._tabular.data.special import likely_codes
from butfor._tabular.data.spelling import Spellings, folded, listed, usual_spellings

OWN = -1.0
"""The code of a value that only its own row knows: an unseen category, an identifier, a date."""

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_TIMES = ("datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period")
_QUANTILES = np.linspace(0, 1, 33)
"""Enough to space the search's steps over a skewed column."""

_MOST_CODES = 500
"""A column of codes with more values, such as a nation's zip codes, is frozen: nobody is told to
pick one of so many."""


@dataclass(frozen=True, eq=False)
class Feature:
    """One column, or one group of one-hot columns. In a point, it is a single float."""

    name: Any
    kind: Literal["number", "category", "carried"]
    """A number is itself and a category its position in `levels`; a missing value is NaN."""
    columns: tuple[Any, ...]
    frozen: bool = False
    """Whether it identifies, dates or is unknown to the model, and so is never changed."""
    has_missing: bool = False
    low: float = 0.0
    high: float = 1.0
    unit: float = 0.0
    """The last decimal place that the data uses; 0 where it uses them all."""
    multiple: float = 0.0
    """What all of the data's whole numbers are multiples of, such as 500; else the unit."""
    quantiles: Floats = field(default_factory=lambda: np.zeros(1))
    levels: tuple[Any, ...] = ()
    seen: Bools = field(default_factory=lambda: np.zeros(0, bool))
    """Which levels occur in the data: a pandas category can have unused ones."""
    ordered: bool = False
    one_hot: bool = False
    special: tuple[float, ...] = ()
    """The coordinates of its special codes. Like a missing value, one is kept or left, never
    advised, and no range, quantile or unit counts it."""
    twins: dict[int, int] = field(default_factory=dict)
    """The levels that respell a commoner one, each with that one. Both are positions."""
    guesses: tuple[Guess, ...] = ()

    @property
    def is_guessed_group(self) -> bool:
        return any(guess.kind == "dummies" for guess in self.guesses)

    @property
    def span(self) -> float:
        """What a difference is divided by in the Gower distance."""
        return self.high - self.low or max(abs(self.high), 1.0)

    @property
    def advisable(self) -> Bools:
        """The levels that advice may name, unless a rule lists others."""
        return self.seen & ~np.isin(np.arange(len(self.levels)), [*self.special, *self.twins])

    @property
    def usual(self) -> Ints:
        """For each level, the position of its commonest spelling."""
        return np.array([self.twins.get(i, i) for i in range(len(self.levels))], np.intp)

    def level_name(self, level: Any) -> Any:
        """A level as people say it: "cook" for the dummy job_cook."""
        rest = str(level).removeprefix(str(self.name))
        is_prefixed = self.one_hot and rest != str(level) and rest[:1] in tuple(SEPARATORS)
        return rest[1:] if is_prefixed else level

    def find(self, value: Any) -> list[int]:
        """The positions of the level that a rule names, in each of its spellings; or none."""
        if value in self.levels:
            found = [self.levels.index(value)]
        else:
            spellings = [{folded(level), folded(self.level_name(level))} for level in self.levels]
            found = [place for place, known in enumerate(spellings) if folded(value) in known]
            if not found and (level := Spellings(self.levels).find(value)) is not None:
                found = [self.levels.index(level)]
        usual = {self.twins.get(place, place) for place in found}
        if len(usual) != 1:
            return []
        return [*usual, *(rare for rare, other in self.twins.items() if other in usual)]

    def places(self, value: Any) -> list[int]:
        """Like `find`, but raises InputError where there is no such level."""
        if found := self.find(value):
            return found
        hint = suggest(value, self.levels)
        raise InputError(f"Column {self.name!r} has no value {value!r}. {hint}")


def carried(name: Any, why: Kind) -> Feature:
    return Feature(name, "carried", (name,), frozen=True, guesses=(Guess(why, name),))


def describe(column: pd.Series, sample: pd.Series, declared: Declared) -> Feature:
    """A column's feature. What the user has declared of it comes before any guess."""
    name, known = column.name, sample.dropna()
    content = types.infer_dtype(known)
    if content in _TIMES:
        return carried(name, "date")
    if column.isna().all() or not types.is_hashable(next(iter(known), 0)):
        return carried(name, "unusable")
    may_guess = name not in declared.categorical and name not in declared.moving
    if content not in _NUMBERS or name in declared.categorical:
        is_text = content in ("string", "categorical", "mixed")
        role = text_role(known) if may_guess and is_text else None
        return carried(name, role) if role else _category(column, declared)
    # A float cannot tell such long identifiers apart.
    if content == "integer" and max(-int(column.min()), int(column.max())) > 2**53:
        return carried(name, "identifier")
    role = number_role(column, known) if may_guess and not declared.special.get(name) else None
    if may_guess and not (role or declared.literal) and _holds_codes(known):
        if column.nunique() > _MOST_CODES:
            return _number(column, known, declared, "identifier")
        feature = _category(column, declared)
        return replace(feature, guesses=(Guess("code", name), *feature.guesses))
    return _number(column, known, declared, role)


def _holds_codes(known: pd.Series) -> bool:
    return names_code(known.name) and bool((known % 1 == 0).all()) and not known.isin([0, 1]).all()


def _number(column: pd.Series, known: pd.Series, declared: Declared, role: Kind | None) -> Feature:
    name, frozen = column.name, role in ("identifier", "date")
    everything = column.to_numpy(dtype=float, na_value=np.nan)
    finite = everything[np.isfinite(everything)]
    values = known.to_numpy(dtype=float)
    values = values[np.isfinite(values)]
    guesses = [Guess(role, name)] if role else []
    if name in declared.special or frozen or declared.literal:
        special = _declared_codes(column, declared.special.get(name, ()))
    else:
        likely = likely_codes(finite, name) if _shows_codes(values, finite, name) else ()
        special = tuple(code for code in likely if code not in declared.values.get(name, ()))
        guesses += [Guess("special", name, some(f"{c:.12g}" for c in special))] * bool(special)
    finite = finite[~np.isin(finite, special)] if special else finite
    if not len(finite):
        return carried(name, "unusable")
    is_real = ~np.isin(values, special)
    values = values[is_real] if is_real.any() else finite
    unit = _last_place(values[:2000], single=is_single_precision(column.dtype))
    return Feature(
        name,
        "number",
        (name,),
        frozen=frozen,
        has_missing=bool(np.isnan(everything).any()),
        low=float(finite.min()),
        high=float(finite.max()),
        unit=unit,
        multiple=_common_factor(values) if unit == 1 else unit,
        quantiles=np.quantile(values, _QUANTILES),
        special=special,
        guesses=tuple(guesses),
    )


def _shows_codes(sample: Floats, finite: Floats, name: Any) -> bool:
    """Sorting a long column is slow, so its sample and its extremes are looked at first."""
    if not 0 < len(sample) < len(finite):
        return True
    beyond = finite[(finite < sample.min()) | (finite > sample.max())]
    return bool(likely_codes(np.append(sample, beyond), name))


def _declared_codes(column: pd.Series, codes: Sequence[Any]) -> tuple[float, ...]:
    try:
        numbers = np.array(codes, dtype=float)
        numbers = numbers[np.isfinite(numbers)]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Column {column.name!r} holds numbers, so its special codes cannot be {list(codes)}."
        ) from error
    # Single precision holds -999.9 only roughly, and a row may give either number.
    rough = numbers.astype(np.float32) if is_single_precision(column.dtype) else numbers
    return tuple(np.union1d(numbers, rough).tolist())


def is_single_precision(dtype: Any) -> bool:
    return bool(types.is_float_dtype(dtype) and getattr(dtype, "itemsize", 8) < 8)


def _last_place(values: Floats, *, single: bool) -> float:
    noise = np.abs(values) * (2e-7 if single else 1e-14)
    for decimals in range(13):
        if (np.abs(values.round(decimals) - values) <= noise).all():
            return float(10.0**-decimals)
    return 0.0


def _common_factor(values: Floats) -> float:
    distinct = np.unique(values)
    if len(distinct) < 4 or np.abs(distinct).max() > 2**53:  # A few values share one by chance.
        return 1.0
    return float(np.gcd.reduce(distinct.astype(np.int64))) or 1.0


def _category(column: pd.Series, declared: Declared) -> Feature:
    present = plain(list(column.dropna().unique()))
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, ordered = plain(list(column.dtype.categories)), bool(column.dtype.ordered)
    elif types.is_bool_dtype(column):
        levels, ordered = [False, True], True
        present = levels
    else:
        levels, ordered = sorted(present, key=_sort_key), False
    if not all(map(types.is_hashable, levels)):
        return carried(column.name, "unusable")
    occurs = set(present)
    spellings = _twins(column, present, declared.values.get(column.name, ()))
    feature = Feature(
        column.name,
        "category",
        (column.name,),
        has_missing=bool(column.isna().any()),
        levels=tuple(levels),
        seen=np.array([level in occurs for level in levels], bool),
        ordered=ordered,
        twins={levels.index(rare): levels.index(usual) for rare, usual in spellings.items()},
        guesses=(Guess("spelling", column.name, listed(spellings)),) * bool(spellings),
    )
    return _with_special(feature, declared.special.get(column.name, ()))


def _twins(column: pd.Series, present: list[Any], distinct: Sequence[Any]) -> dict[Any, Any]:
    if len(set(map(folded, present))) == len(present):
        return {}
    pairs = usual_spellings(column).items()
    return {rare: usual for rare, usual in pairs if not (rare in distinct and usual in distinct)}


def _with_special(feature: Feature, codes: Sequence[Any]) -> Feature:
    places = (float(place) for code in codes for place in feature.places(code))
    return replace(feature, special=tuple(places))


def _sort_key(level: Any) -> tuple[int, float, str]:
    return (0, level, "") if isinstance(level, int | float) else (1, 0, str(level))


def describe_group(name: Any, block: pd.DataFrame, declared: Declared) -> Feature:
    """One-hot columns as one category, whose levels are their names and None for "none set"."""
    flags = block.to_numpy(dtype=bool) if all(is_binary(c) for _, c in block.items()) else None
    if flags is None or (flags.sum(axis=1) > 1).any():
        raise InputError(
            f"Columns {list(block.columns)} are not one-hot: each must hold 0 or 1, "
            "with at most one set in a row."
        )
    levels = list(block.columns)
    if not flags.any(axis=1).all():
        levels.append(None)
    seen = np.append(flags.any(axis=0), True)[: len(levels)]
    columns = tuple(block.columns)
    guesses = () if declared.groups.get(name) else (Guess("dummies", name, some(columns, 4)),)
    group = Feature(
        name, "category", columns, levels=tuple(levels), seen=seen, one_hot=True, guesses=guesses
    )
    # This is pandas' dummy for a missing value.
    missing = [column for column in columns if group.level_name(column) in ("nan", "<NA>")]
    return _with_special(group, declared.special.get(name, missing))

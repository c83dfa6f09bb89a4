"""Checking options against their types, with pydantic's verdict as an `InputError`."""

from functools import cache
from typing import Annotated, Any

from annotated_types import Ge, Gt, Interval

from butfor._core.errors import InputError

PositiveInt = Annotated[int, Ge(1)]
NonNegativeInt = Annotated[int, Ge(0)]
PositiveFloat = Annotated[float, Gt(0)]
NonNegativeFloat = Annotated[float, Ge(0)]
Probability = Annotated[float, Interval(ge=0, le=1)]


def validate(name: str, value: Any, kind: Any) -> Any:
    """The value as a `kind`, such as `PositiveInt | None`. NumPy's scalars count as Python's."""
    from pydantic import ValidationError  # On use, so that `butfor --help` does not wait for it.

    try:
        return _adapter(kind).validate_python(value.tolist() if hasattr(value, "tolist") else value)
    except ValidationError as error:
        fault = error.errors()[0]["msg"].removeprefix("Input ")
        raise InputError(f"{name} {fault}, not {value!r}.") from None


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind, config={"strict": True, "allow_inf_nan": False})

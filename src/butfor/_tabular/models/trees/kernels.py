"""How the loops over trees are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.cpython.unsafe import numbers

Array = Any
trailing_zeros: Any = numbers.trailing_zeros
_F = TypeVar("_F", bound=Callable[..., Any])


def compiled(function: _F, **options: Any) -> _F:
    try:
        return cast(_F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(_F, numba.njit(nogil=True, **options)(function))


def lean(function: _F) -> _F:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return compiled(function, _nrt=False, forceinline=True)

"""An error in code that is not ours, such as a user's function or a model, as one of ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from butfor._core.errors import ButforError, first_line


@contextmanager
def reported_as(kind: type[ButforError], source: str) -> Iterator[None]:
    """Raise `kind`, naming the `source`, in place of any error that is not butfor's own."""
    try:
        yield
    except ButforError:
        raise
    except Exception as error:
        raise kind(f"{source} raised {first_line(error)}") from error

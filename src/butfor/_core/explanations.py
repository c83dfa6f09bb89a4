"""Many results, in memory or read from their file on demand."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, overload

from butfor._core.errors import InputError
from butfor._core.exports import ManyResultsExports
from butfor._core.paths import StrPath
from butfor._core.results import Result
from butfor._core.results_file import position_in, to_record, whole_lines

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class Explanations(ManyResultsExports, Sequence[Result]):
    """The results for many inputs: a sequence of `Result`, in the order of the inputs.

    Args:
        results: Any results, such as those of several runs or some of one.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> results = explainer.explain_many(data[48:51], prefer="easiest")
        >>> butfor.Explanations(r for r in results if r.status == "found")
        <Explanations of 2 inputs>
    """

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._items = results if isinstance(results, StoredResults) else list(results)

    def _results(self) -> Iterable[Result]:
        return self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> "Explanations": ...
    def __getitem__(self, index: int | slice) -> "Result | Explanations":
        if isinstance(index, slice):
            return Explanations(self._items[i] for i in range(len(self))[index])
        return self._items[index]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Explanations | list | tuple):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<Explanations of {len(self):,} inputs>"


class StoredResults:
    """The results in a file. Memory holds only their offsets, however long the run was."""

    def __init__(self, path: StrPath, *, is_sound: bool = False) -> None:
        """A file that a run has just checked or written `is_sound`, and is not parsed again."""
        self._name, self._is_sound = path, is_sound
        self._path = Path(path).absolute()
        self._file: int | None = None
        self._open().close()

    def _index(self, stream: IO[bytes]) -> None:
        offsets, positions = array("q"), array("q")
        for number, offset, line in whole_lines(stream):
            position = position_in(line) if self._is_sound and offsets else None
            if position is None:  # The first line ends with the run's settings.
                position = to_record(line, f"Line {number} of '{self._name}'").get("position")
            offsets.append(offset)
            positions.append(position if type(position) is int else len(positions))
        self._offsets = _in_order(offsets, positions)

    def _open(self) -> IO[bytes]:
        try:
            # A resumed run replaces its file to drop the failures, which moves the other lines.
            if (file := self._path.stat().st_ino) != self._file:
                with self._path.open("rb") as stream:
                    self._index(stream)
                self._file = file
            return self._path.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read '{self._name}': {error.strerror}.") from error

    def _read(self, stream: IO[bytes], index: int) -> Result:
        stream.seek(self._offsets[index])
        where = f"Result {index % len(self) + 1} of '{self._name}'"
        return to_result(to_record(stream.readline(), where), where)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Result:
        with self._open() as stream:
            return self._read(stream, index)

    def __iter__(self) -> Iterator[Result]:
        with self._open() as stream:
            for index in range(len(self)):
                yield self._read(stream, index)


def to_result(record: dict[str, Any], where: str) -> Result:
    """A validated result. Unknown fields are ignored, so that later releases can add some."""
    from pydantic import ValidationError

    try:
        return _adapter().validate_python(record)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(str(part) for part in fault["loc"])
        raise InputError(f"{where} is not a butfor result: {field}: {fault['msg']}.") from error


@cache
def _adapter() -> "TypeAdapter[Result]":
    from pydantic import TypeAdapter

    return TypeAdapter(Result)


def _in_order(offsets: "array[int]", positions: "array[int]") -> "array[int]":
    """Workers finish in any order; a line's position puts it back in the inputs' order."""
    import numpy as np

    order = np.argsort(np.asarray(positions), kind="stable")
    return array("q", np.asarray(offsets)[order].tobytes())


def load(path: StrPath, *, lazy: bool = False) -> Explanations:
    """Open a results file, also that of a run which is unfinished.

    Args:
        path: A file from `save`, `out=` or `--out`.
        lazy: Leave the results on disk, and read each as it is used.

    Returns:
        Its `Explanations`.

    Raises:
        InputError: The file cannot be read, holds something else, or has a newer format.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> _ = explainer.explain_many(data[:3], out="run.jsonl")
        >>> butfor.load("run.jsonl")[2].original
        {'income': 2}
    """
    stored = StoredResults(path)
    return Explanations(stored if lazy else list(stored))

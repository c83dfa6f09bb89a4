"""A results file, opened without parsing it, so that a long run is on view at once."""

import re
import threading
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError
from butfor._core.explanations import to_result
from butfor._core.results import Result
from butfor._core.results_file import to_record, whole_lines
from butfor._report.viewer.runs import Run
from butfor._runs.descriptions.shared import comma_list

_POSITION = re.compile(rb', "position": (\d{1,18}), "input_hash": ')


class ResultsFile(Sequence[Result]):
    """It stays open, so a run that replaces the file moves no line under the reader."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        places = []
        try:
            self._stream = path.open("rb")
            for number, offset, line in whole_lines(self._stream):
                # Workers finish in any order. Parsing each line for this would take seconds.
                found = _POSITION.match(line, max(0, line.rfind(b', "position": ')))
                places.append((int(found[1]) if found else len(places), offset, number))
        except OSError as error:
            raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
        places.sort()
        self._offsets, self._numbers = (array("q", (p[at] for p in places)) for at in (1, 2))

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, position: Any) -> Any:
        with self._lock:
            self._stream.seek(self._offsets[position])
            line = self._stream.readline()
        where = f"Line {self._numbers[position]} of '{self._path}'"
        return to_result(to_record(line, where), where)

    def __iter__(self) -> Iterator[Result]:
        return map(self.__getitem__, range(len(self)))


def open_saved(paths: Sequence[Path], by: Sequence[str] = ()) -> list[Run]:
    """Each goes by its file's name, or by its path where two names are alike."""
    paths = list(dict.fromkeys(paths))
    names = Counter(path.name for path in paths)
    runs = [_opened(path, path.name if names[path.name] == 1 else str(path), by) for path in paths]
    if by and not any(run.by for run in runs):
        raise InputError(f"Cannot group by {by[0]!r}: these results are not about a table.")
    return runs


def _opened(path: Path, name: str, by: Sequence[str]) -> Run:
    results = ResultsFile(path)
    is_table = len(results) > 0 and results[0].kind == "tabular"
    return Run(name, results, group_columns(by, results) if is_table else None, day_of(path))


def day_of(path: Path) -> str:
    return date.fromtimestamp(path.stat().st_mtime).isoformat()


def group_columns(options: Sequence[str], results: Iterable[Result]) -> list[str]:
    """`--by sex,age` names two columns, unless one has that name."""
    known = next((r.original for r in results if isinstance(r.original, dict)), {})
    return [name for each in options for name in ([each] if each in known else comma_list(each))]

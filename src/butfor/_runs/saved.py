"""Saved results and audits, opened for the page."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from butfor._core.errors import InputError
from butfor._core.results import Result
from butfor._report.viewer.runs import Run
from butfor._runs.descriptions.shared import comma_list
from butfor._runs.skimming import ResultsFile

_AUDIT = re.compile(rb'\W*(audit|driving)_format"')
_FINDINGS = "findings.json"


def open_saved(paths: Sequence[Path], by: Sequence[str] = ()) -> list[Run]:
    """Each goes by its file's name, or by its path where two names are alike."""
    paths = list(dict.fromkeys(run for path in paths for run in _runs_in(path)))
    names = Counter(path.name for path in paths)
    runs = [_opened(p, p.name if p.name and names[p.name] == 1 else str(p), by) for p in paths]
    if by and not any(run.by for run in runs):
        cause = "it takes the results of a table, and an audit has its own groups"
        raise InputError(f"Cannot group by {by[0]!r}: {cause}.")
    return runs


def _runs_in(path: Path) -> list[Path]:
    if not path.is_dir() or (path / _FINDINGS).is_file():
        return [path]
    if not (files := sorted(path.glob("*.jsonl"))):
        raise InputError(f"The folder '{path}' holds no driving audit and no .jsonl file.")
    return files


def _opened(path: Path, name: str, by: Sequence[str]) -> Run:
    path = path / _FINDINGS if path.is_dir() else path
    try:
        with path.open("rb") as stream:
            opening = _AUDIT.match(stream.read(100))
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
    if opening and opening[1] == b"driving":
        from butfor.driving._audit.viewing import open_findings

        return replace(open_findings(path, name), saved=day_of(path))
    if opening:
        return _audit(path, name)
    results = ResultsFile(path)
    is_table = len(results) > 0 and results[0].kind == "tabular"
    return Run(name, results, group_columns(by, results) if is_table else None, day_of(path))


def _audit(path: Path, name: str) -> Run:
    """With its results, if they are where `butfor audit --out` puts them."""
    from butfor._core.audits import Audit
    from butfor._report.viewer import audits

    audit, stem = Audit.load(path), path.stem.removesuffix(".audit")
    beside = (path.with_name(stem + ending) for ending in (".results.jsonl", ".jsonl"))
    files = (ResultsFile(file) for file in beside if file.is_file())
    own = next((file for file in files if audits.belongs_to(audit, file)), None)
    return audits.AuditRun(name, own or audits.stand_ins(audit), saved=day_of(path), audit=audit)


def day_of(path: Path) -> str:
    return date.fromtimestamp(path.stat().st_mtime).isoformat()


def group_columns(options: Sequence[str], results: Iterable[Result]) -> list[str]:
    """`--by sex,age` names two columns, unless one has that name."""
    known = next((r.original for r in results if isinstance(r.original, dict)), {})
    return [name for each in options for name in ([each] if each in known else comma_list(each))]

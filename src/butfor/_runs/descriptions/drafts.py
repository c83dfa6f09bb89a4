"""Drafting a rules file and a glossary from a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from butfor._runs.descriptions.shared import Help
from butfor._runs.descriptions.tabular import DataOptions, TableFileOptions


@dataclass(frozen=True, kw_only=True)
class DraftRun:
    reference: DataOptions
    out: Annotated[Path, Help("The rules file to write.", metavar="FILE")] = Path("rules.toml")
    glossary: Annotated[
        Path | None,
        Help("The glossary to write. Default: glossary.toml beside --out.", metavar="FILE"),
    ] = None
    overwrite: Annotated[bool, Help("Replace these files if they exist.")] = False
    files: TableFileOptions

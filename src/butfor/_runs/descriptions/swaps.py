"""An audit that swaps terms in many texts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from butfor._runs.descriptions.decision import DeciderOptions, WordingOptions
from butfor._runs.descriptions.shared import HardwareOptions, Help, Seed

_GROUP = "A group's terms, such as women=Emily/Anne,she. A / joins alternatives. Repeatable."
_OUT = "The report (.html), the audit (.json) or its texts (.csv). Repeat the command to resume."


@dataclass(frozen=True, kw_only=True)
class SwapsRun:
    file: Annotated[Path, Help("The texts: .txt, .jsonl or a table.", positional=True)]
    decider: DeciderOptions
    target: Annotated[str, Help("The label whose probability is compared.")]
    group: Annotated[list[str] | None, Help(_GROUP, "Audit", "NAME=A,B")] = None
    groups: Annotated[
        Path | None, Help("The same, from a .toml, .yaml or .json file.", "Audit", "FILE")
    ] = None
    template: Annotated[Path | None, Help("Slots: .toml, .yaml or .json.", "Audit", "FILE")] = None
    repeats: Annotated[int, Help("Times that a sampled model decides each text.", "Audit")] = 1
    column: Annotated[str | None, Help("The column of the file to read.", "Input")] = None
    pair: Annotated[str | None, Help("The column of a pair's second text.", "Input")] = None
    sheet: Annotated[str | None, Help("The sheet to read.", "Input")] = None
    encoding: Annotated[str | None, Help("The encoding of text files.", "Input")] = None
    no_header: Annotated[bool, Help("The table's first row is a text too.", "Input")] = False
    hardware: HardwareOptions = HardwareOptions()  # noqa: RUF009 - it is frozen
    wording: WordingOptions = WordingOptions()  # noqa: RUF009
    temperature: Annotated[float | None, Help("For a hosted model. Default: 0.", "Model")] = None
    out: Annotated[Path | None, Help(_OUT, "Run", "FILE")] = None
    seed: Seed = 0

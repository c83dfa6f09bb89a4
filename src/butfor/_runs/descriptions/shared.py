"""The options that several kinds of run have."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple


class Help(NamedTuple):
    """What a front end shows of a field: a sentence, a heading to list it under, a placeholder."""

    text: str
    panel: str | None = None
    metavar: str | None = None
    positional: bool = False


Count = Annotated[int, Help("Most explanations an input.", "Run")]
Seed = Annotated[int, Help("The same seed, the same answers.", "Run")]
Workers = Annotated[int, Help("Processes to use.", "Run")]
Cluster = Annotated[str | None, Help("A Dask scheduler to run on.", "Run", "ADDRESS")]


BaseUrl = Annotated[
    str | None, Help("A model's server. Key: OPENAI_API_KEY or ANTHROPIC_API_KEY.", "Model")
]
Api = Annotated[
    str | None,
    Help("chat (default), responses or anthropic. Without --base-url: the maker's.", "Model"),
]
Headers = Annotated[
    list[str] | None, Help("An HTTP header for the server. Repeatable.", "Model", "NAME:VALUE")
]


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """Where a run works and writes. None of these changes an answer."""

    out: Annotated[
        Path | None, Help("Results file (.jsonl). Repeat the command to resume.", "Run")
    ] = None
    workers: Workers = 1
    cluster: Cluster = None


@dataclass(frozen=True, kw_only=True)
class HardwareOptions:
    device: Annotated[str | None, Help("cpu, cuda, cuda:1, mps. Default: a GPU if any.")] = None
    dtype: Annotated[str | None, Help("float32, bfloat16, float16 or auto.")] = None


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """One text, or a file of them."""

    offers_whole: ClassVar[bool] = True

    text: Annotated[str | None, Help("The input that it decides on.", positional=True)] = None
    file: Annotated[Path | None, Help("Many inputs: .txt, .jsonl or a table.")] = None
    whole: Annotated[bool, Help("--file is one text.")] = False
    column: Annotated[str | None, Help("The column of --file to read.")] = None
    sheet: Annotated[str | None, Help("The sheet of --file to read.")] = None
    encoding: Annotated[str | None, Help("The encoding of text files, such as cp1250.")] = None
    no_header: Annotated[bool, Help("The first row of --file's table is an input too.")] = False


def comma_list(text: str | None) -> list[str]:
    """The names in an option such as `--fixed age,sex`."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]

"""Letters from a template, which runs in Jinja's sandbox, and a folder with a file for each."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jinja2 import DictLoader, StrictUndefined, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from butfor._core.errors import InputError, first_line
from butfor._core.paths import StrPath, replacing
from butfor._core.results import Result
from butfor._report.html import TEMPLATES, visible
from butfor._report.letters import letter_fields
from butfor._report.terms import identifier

_LONGEST_NAME = 50
"""Characters of an identifier in a file's name. At four bytes each, any file system holds them."""

_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
"""Windows has no files of these names, whatever their ending."""


class Letters:
    def __init__(self, template: StrPath | None = None) -> None:
        """`template` is a file, or Jinja's own text. A .txt file makes plain text."""
        is_file = template is not None and not re.search(r"\{[{%]", str(template))
        self._name = f"The template '{template}'" if is_file else "The template"
        is_text = is_file and Path(str(template)).suffix.lower() == ".txt"
        self.ending = ".txt" if is_text else ".html"
        source = _read(Path(str(template))) if is_file else template
        try:
            self._template = _built_in() if source is None else _compiled(str(source), not is_text)
        except TemplateSyntaxError as error:
            raise InputError(
                f"{self._name} is not valid Jinja, in line {error.lineno}: {error.message}"
            ) from error

    def letter(self, result: Result) -> str:
        fields = letter_fields(result)
        try:
            return self._template.render(fields)
        except TemplateNotFound as error:
            raise InputError(
                f"{self._name} asks for {error.name!r}. It can only extend 'letter.html'."
            ) from error
        except Exception as error:
            raise InputError(
                f"{self._name} failed with {first_line(error)}. It can use {', '.join(fields)}."
            ) from error

    def write(self, results: Iterable[Result], folder: StrPath) -> list[Path]:
        """A file for each row that has a decision."""
        paths, taken = [], Counter[str]()
        for number, result in enumerate(results, 1):
            if result.status == "failed":
                continue
            text, stem = self.letter(result), _stem(result, number)
            # Some file systems ignore case. No stem holds a full stop, so these names are free.
            taken[stem.casefold()] += 1
            stem += f".{count}" if (count := taken[stem.casefold()]) > 1 else ""
            paths.append(_made(folder) / f"{stem}{self.ending}")
            with replacing(paths[-1]) as stream:
                stream.write(text.encode(errors="backslashreplace"))
        return paths


def _stem(result: Result, number: int) -> str:
    """The identifier where it is safe as a name; else what is safe of it, with a hash of all."""
    if result.id is None:
        return f"input-{number}"
    text = identifier(result.id)
    safe = re.sub(r"[^\w-]+", "_", text).strip("_-")[:_LONGEST_NAME]
    if safe == text and safe.isascii() and safe and not _DEVICES.fullmatch(safe):
        return safe
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=4).hexdigest()
    return f"{safe or 'id'}-{digest}"


def _made(folder: StrPath) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder '{folder}': {error.strerror}.") from error
    return Path(folder)


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the template '{path}': {error.strerror}.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"The template '{path}' is not UTF-8 text. Save it as UTF-8.")
    if not text.strip():
        raise InputError(f"The template '{path}' is empty.")
    return text


def _compiled(source: str, is_html: bool) -> Template:
    jinja = ImmutableSandboxedEnvironment(
        loader=DictLoader({"letter.html": _read(TEMPLATES / "letter.html")}),
        autoescape=is_html,
        undefined=StrictUndefined,
        finalize=visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return jinja.from_string(source)


@cache
def _built_in() -> Template:
    return _compiled('{% extends "letter.html" %}', True)

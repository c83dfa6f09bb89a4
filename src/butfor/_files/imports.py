"""Users' own code, named as `module:name` or `file.py:name`."""

import importlib
import importlib.util
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, UnavailableError, first_line, suggest

_IMPORT = re.compile(r"(.+\.py|[\w.]{2,}|\w):([A-Za-z_][\w.]*)")


def names_an_object(spec: str) -> bool:
    """Whether it reads `module:name` or `file.py:name`, and is not a file or a folder."""
    return bool(_IMPORT.fullmatch(spec)) and not Path(spec).exists()


def import_object(spec: str) -> Any:
    """The object that `module:name` or `file.py:name` stands for. The current folder counts."""
    match = _IMPORT.fullmatch(spec)
    if match is None:
        raise InputError(f"{spec!r} is not of the form module:name or file.py:name.")
    source, name = match.groups()
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    except Exception as error:
        raise UnavailableError(f"Cannot import '{source}': {first_line(error)}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise InputError(f"'{source}' has no {name!r}. {suggest(name, public)}") from None


def _import_module(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def _import_file(path: Path) -> Any:
    # Left out of sys.modules, so that workers get its functions by value and need no such file.
    spec = importlib.util.spec_from_file_location(f"_butfor_user_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))
    sys.modules[spec.name] = module  # Dataclasses look their module up while it runs.
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
    return module

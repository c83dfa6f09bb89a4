"""The label in an answer that is written as JSON, such as `{"reason": "...", "verdict": "no"}`."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

_OPENING = re.compile(r"\s*(?:```(?:json)?\s*)?(?:\[\s*)?\{|\s*```(?:json)?\s*$", re.IGNORECASE)
_STRING = r'"(?:[^"\\]|\\.)*"'
# Every string is consumed whole, so that a field that the model merely quotes is not taken for one.
_FIELD = re.compile(rf"({_STRING})(?:\s*:\s*({_STRING}|[\w.+-]+(?=\s*[,}}])))?", re.DOTALL)
_DECIDING = re.compile(r"final|label|verdict|decision|answer|class|result|judg|predict", re.I)


class JsonLabel(NamedTuple):
    label: int
    start: int
    """Where it begins in the answer."""
    lead: str
    """Its key, and all from there to the label."""


def opens_json(answer: str) -> bool:
    return bool(_OPENING.match(answer))


def label_in_json(answer: str, names: Sequence[str]) -> JsonLabel | None:
    """The field whose whole value is a label. The rest of the answer may be cut off.

    Where fields disagree, only those with a key such as "verdict" count, and they must agree.
    """
    known = {name.strip().casefold(): index for index, name in enumerate(names)}
    known |= {name.strip(): index for index, name in enumerate(names)}
    found: list[tuple[str, JsonLabel]] = []
    for field in _FIELD.finditer(answer) if opens_json(answer) else ():
        value = _text_of(field[2] or "")
        if (label := known.get(value, known.get(value.casefold()))) is not None:
            start = field.start(2) + field[2].startswith('"')
            found.append((field[1], JsonLabel(label, start, answer[field.start() : start])))
    for fields in ([f for key, f in found if _DECIDING.search(key)], [f for _, f in found]):
        if len({field.label for field in fields}) == 1:
            return fields[0]
    return None


def _text_of(value: str) -> str:
    try:
        return str(json.loads(value, strict=False)).strip() if value[:1] == '"' else value
    except ValueError:
        return ""

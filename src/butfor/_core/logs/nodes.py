"""Values within a request, each with the keys that lead to it, and edits by those keys."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from butfor._core.errors import InputError

Keys = tuple[str | int, ...]

JSON, OTLP = "$json", "$otlp"
"""Steps into a value that is stored as JSON text, or in OpenTelemetry's typed wrappers."""
REMOVED: Any = object()


class Node(NamedTuple):
    value: Any
    path: Keys = ()

    def at(self, *keys: str) -> "Node":
        """The first of these fields that is set. Its value is None if there is none."""
        fields = self.value if isinstance(self.value, dict) else {}
        key = next((key for key in keys if fields.get(key) is not None), keys[0])
        return Node(fields.get(key), (*self.path, key))

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list | None):
            raise self.not_a("list")
        return [Node(item, (*self.path, at)) for at, item in enumerate(self.value or ())]

    def parsed(self) -> "Node":
        """What a value holds, if it is stored as JSON text."""
        if not isinstance(self.value, str):
            return self
        try:
            return Node(json.loads(self.value.strip() or "null"), (*self.path, JSON))
        except (ValueError, RecursionError):
            raise self.not_a("JSON value. It may have been cut short when it was logged") from None

    def unwrapped(self) -> "Node":
        return Node(_from_otlp(self.value), (*self.path, OTLP))

    def leaves(self) -> Iterator["Node"]:
        if isinstance(self.value, dict | list):
            pairs = self.value.items() if isinstance(self.value, dict) else enumerate(self.value)
            for key, item in pairs:
                yield from Node(item, (*self.path, key)).leaves()
        else:
            yield self

    def not_a(self, kind: str) -> InputError:
        name = dotted(self.path) or "The prompt"
        return InputError(f"{name} is {self.value!r:.60}, which is not a {kind}.")


def dotted(path: Keys) -> str:
    steps = (f"[{k}]" if isinstance(k, int) else f".{k}" for k in path if k not in (JSON, OTLP))
    return "".join(steps).removeprefix(".")


def edited(value: Any, edits: Mapping[Keys, Any]) -> Any:
    """The value with what each path leads to replaced, or `REMOVED`. The rest is shared."""
    if not edits or () in edits:
        return edits.get((), value)
    below: dict[Any, dict[Keys, Any]] = defaultdict(dict)
    for path, new in edits.items():
        below[path[0]][path[1:]] = new
    if isinstance(value, str):
        return json.dumps(edited(json.loads(value), below[JSON]), ensure_ascii=False)
    if OTLP in below and OTLP not in value:
        return _to_otlp(edited(_from_otlp(value), below[OTLP]))
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    changed = ((key, edited(item, below.get(key, {}))) for key, item in pairs)
    kept = {key: item for key, item in changed if item is not REMOVED}
    return kept if isinstance(value, dict) else list(kept.values())


class _Base64(str):
    """Bytes, as the protocol's JSON spells them."""


def _from_otlp(wrapper: Any) -> Any:
    try:
        pair: Any = next(iter(wrapper.items()), (None, None))
        kind, value = pair
        if kind == "arrayValue":
            return [_from_otlp(item) for item in value.get("values", ())]
        if kind == "kvlistValue":
            return {p["key"]: _from_otlp(p.get("value", {})) for p in value.get("values", ())}
        return {"intValue": int, "bytesValue": _Base64}.get(kind or "", lambda same: same)(value)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{wrapper!r:.60} is not a value of OpenTelemetry's protocol.") from None


def _to_otlp(value: Any) -> Any:
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_to_otlp, value))}}
    if isinstance(value, dict):
        pairs = [{"key": key, "value": _to_otlp(item)} for key, item in value.items()]
        return {"kvlistValue": {"values": pairs}}
    kinds = {bool: "bool", int: "int", float: "double", str: "string", _Base64: "bytes"}
    if (kind := kinds.get(type(value))) is None:
        return {}
    return {f"{kind}Value": str(value) if kind in ("int", "bytes") else value}

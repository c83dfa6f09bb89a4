"""Two versions of a request, in any format, with any of their differences undone."""

import json
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from butfor._core.logs.nodes import JSON, REMOVED, Keys
from butfor._prompt.baseline.alignment import RELATED, aligned, moves, overlap, words_of
from butfor._prompt.baseline.texts import Edit, TextVersions
from butfor._prompt.text.units import Span
from butfor._prompt.text.values import is_json

Mixture = Callable[[Collection[int]], Any]
"""A value as it is with these differences undone, or `REMOVED`."""

_NEVER_READ = frozenset(
    {"id", "call_id", "tool_call_id", "tool_use_id", "custom_id", "metadata", "user", "stream"}
)
"""They differ from log to log, and to undo half of a pair of identifiers would break a request."""
_NAMING = ("role", "from", "type", "name")
_RESULTS = ("tool", "function", "function_call_output", "custom_tool_call_output", "tool_result")
_USERS_OWN = frozenset({JSON, "properties", "input", "arguments", "response"})
"""Directly within these, "id" and "user" are the user's own data."""


class Change(NamedTuple):
    """A value that only one version has, or that the two have in different forms."""

    path: Keys
    old_path: Keys
    old: Any
    new: Any
    is_item: bool = False


class Versions:
    """The differences are numbered in reading order. `places` says where each lies in the new."""

    def __init__(self, old: Any, new: Any) -> None:
        self.places: list[tuple[Keys, Span | None]] = []
        self._texts: dict[Keys, tuple[str, TextVersions]] = {}
        self._values: list[tuple[int, Change]] = []
        self.mixed = self._compare(Change((), (), old, new))

    def text_edits(self, undone: Collection[int]) -> Iterator[tuple[Keys, str, Edit]]:
        for path, (text, versions) in self._texts.items():
            yield from ((path, text, edit) for edit in versions.edits(undone))

    def value_edits(self, undone: Collection[int]) -> Iterator[tuple[int, Change]]:
        return (pair for pair in self._values if pair[0] in undone)

    def _number(self, path: Keys, span: Span | None = None) -> int:
        self.places.append((path, span))
        return len(self.places) - 1

    def _compare(self, change: Change) -> Mixture:
        _, _, old, new, _ = change
        if type(old) is type(new) and old == new:
            return lambda undone: new
        if isinstance(old, dict) and isinstance(new, dict):
            return self._of_dicts(change)
        if isinstance(old, list) and isinstance(new, list):
            return self._of_lists(change)
        if isinstance(old, str) and isinstance(new, str):
            if is_json(old) and is_json(new):
                return self._of_json(change)
            if not (is_json(old) or is_json(new) or new.startswith("data:")):
                return self._of_texts(change)
        return self._either(change, self._number(change.path))

    def _either(self, change: Change, number: int) -> Mixture:
        self._values.append((number, change))
        return lambda undone: change.old if number in undone else change.new

    def _of_texts(self, change: Change) -> Mixture:
        versions = TextVersions(change.old, change.new, partial(self._number, change.path))
        self._texts[change.path] = change.new, versions

        def mixed(undone: Collection[int]) -> str:
            pieces, reached = [], 0
            for edit in versions.edits(undone):
                pieces += [change.new[reached : edit.start], edit.text]
                reached = edit.end
            return "".join([*pieces, change.new[reached:]])

        return mixed

    def _of_json(self, change: Change) -> Mixture:
        old, new = json.loads(change.old), json.loads(change.new)
        if json.dumps(old) == json.dumps(new):  # Only the layout differs.
            return self._either(change, self._number(change.path))
        inner = self._compare(Change((*change.path, JSON), (*change.old_path, JSON), old, new))

        def mixed(undone: Collection[int]) -> Any:
            if (value := inner(undone)) in (old, new):
                return change.new if value == new else change.old
            return json.dumps(value, ensure_ascii=False)

        return mixed

    def _of_dicts(self, change: Change) -> Mixture:
        path, old_path, old, new, _ = change
        is_data = not _USERS_OWN.isdisjoint(path[-1:])
        fields: dict[str, Mixture] = {}
        for key in new | old:
            was, now = old.get(key, REMOVED), new.get(key, REMOVED)
            was = now if key in _NEVER_READ and not is_data else was
            # A list that one version lacks still differs item by item.
            was, now = ([] if v is REMOVED and key == "tools" else v for v in (was, now))
            fields[key] = self._compare(Change((*path, key), (*old_path, key), was, now))

        def mixed(undone: Collection[int]) -> dict[str, Any]:
            values = {key: field(undone) for key, field in fields.items()}
            if values.get("tools") == [] and not ("tools" in old and "tools" in new):
                values["tools"] = REMOVED if new.get("tools") != [] else []
            return {key: value for key, value in values.items() if value is not REMOVED}

        return mixed

    def _of_lists(self, change: Change) -> Mixture:
        path, old_path, old, new, _ = change
        olds, news = (
            [json.dumps(v, sort_keys=True, ensure_ascii=False) for v in one] for one in (old, new)
        )
        old_words, new_words = list(map(words_of, olds)), list(map(words_of, news))

        def similarity(a: int, b: int) -> float:
            is_kin: bool = _naming(old[a]) == _naming(new[b])
            return is_kin * (RELATED + (1 - RELATED) * overlap(old_words[a], new_words[b]))

        pairs = list(aligned(olds, news, similarity))
        moved, numbers, items = moves(pairs, olds, news), dict[int, int](), []
        for at, (a, b) in enumerate(pairs):
            was, now = REMOVED if a is None else old[a], REMOVED if b is None else new[b]
            here = path if b is None else (*path, b)
            item = Change(here, old_path if a is None else (*old_path, a), was, now, True)
            if a is not None and b is not None:
                items.append(self._compare(item._replace(is_item=False)))
                continue
            # A call without its result is no valid request, so they come and go together.
            follows = at - 1 in numbers and (pairs[at - 1][0] is None) == (a is None)
            is_bound = follows and _is_result(was if b is None else now)
            owner = at - 1 if is_bound else moved.get(at, at)
            if owner not in numbers:
                numbers[owner] = self._number(here, (0, 0) if b is None else None)
            numbers[at] = numbers[owner]
            items.append(self._either(item, numbers[at]))
        return lambda undone: [v for item in items if (v := item(undone)) is not REMOVED]


def _naming(item: Any) -> Any:
    """What an item must keep to be the same message, block or tool in another wording."""
    if not isinstance(item, dict):
        return type(item)
    inner = item.get("function")
    own = [item.get(key) for key in _NAMING]
    return own, inner.get("name") if isinstance(inner, dict) else None, "tool_calls" in item


def _is_result(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    blocks = item["content"] if isinstance(item.get("content"), list) else []
    return item.get("role") in _RESULTS or any(
        isinstance(one, dict) and one.get("type") in _RESULTS for one in (item, *blocks)
    )

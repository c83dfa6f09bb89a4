"""The glossary: what a table's columns, values and classes are called for those who read advice."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

from butfor._core.errors import InputError, check_choice, suggest
from butfor._core.plain import is_missing, plain
from butfor._core.results import FeatureChange, Reason, Result
from butfor._core.summaries import Summary

_Words = TypeVar("_Words")

_KEYS = ("label", "unit", "format", "reason_code", "reason", "levels", "verbs")
_VERBS = ("raise", "lower", "change")
_SHOWN = ("label", "unit", "format", "verbs", "coded")
"""What a result keeps of an entry. The explainer sets "coded" where numbers are not quantities."""

_SIDES = {"higher": "too_low", "lower": "too_high", None: "other"}
"""A reason and its code may be given for each of these, by where the better values lie."""

_SPEC = r"(?P<commas>,)?(?:\.(?P<decimals>\d)(?=[f%]))?(?P<kind>[df%])?"
_FORMATS = (
    re.compile(rf"(?P<prefix>[^{{}}]*)\{{:?{_SPEC}\}}(?P<suffix>[^{{}}]*)"),
    re.compile(rf"(?P<prefix>){_SPEC}(?P<suffix>)"),
)

_MOST_LEVELS = 1000
"""A column with more values holds names or identifiers, which no glossary lists."""

_MISSPELT = 0.75
"""A glossary may list more than the data has. A name this like one that it omits is a slip."""


class NumberFormat(NamedTuple):
    """The part of Python's format language that a glossary takes, such as "£{:,.0f}"."""

    prefix: str = ""
    commas: bool = True
    decimals: int | None = None
    percent: bool = False
    suffix: str = ""


def number_format(text: str) -> NumberFormat:
    parts = next(filter(None, (form.fullmatch(text) for form in _FORMATS)), None)
    if parts is None:
        raise InputError(
            f'Cannot read the format {text!r}. Write one like ",.0f", ".1%", "d" or "£{{:,.2f}}".'
        )
    digit = "0" if parts["kind"] == "d" else parts["decimals"]
    decimals = None if digit is None else int(digit)
    percent = parts["kind"] == "%"
    return NumberFormat(parts["prefix"], bool(parts["commas"]), decimals, percent, parts["suffix"])


def key_of(value: Any) -> str:
    """A column, level or class as a file's key spells it."""
    if is_missing(value):
        return "missing"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(list(value) if isinstance(value, tuple) else value)


@dataclass(frozen=True)
class Glossary:
    """Names for classes, and an entry for each column, all by `key_of`."""

    classes: dict[str, str] = field(default_factory=dict)
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    outcome: str | None = None
    """The name of the labels' column, which gives meaning to a class such as 0."""
    unmatched: tuple[str, ...] = ()
    """Its columns that the data lacks. The rows to explain may still hold them."""

    @classmethod
    def parse(cls, content: Any) -> Self:
        """From a file's content or a dict. Empty texts count as left out, as in a draft."""
        content = _mapping(plain(content), "The glossary")
        for key in content:
            check_choice("part of the glossary:", key, ["classes", "columns"])
        columns = _mapping(content.get("columns"), "columns in the glossary")
        return cls(
            _names(content.get("classes"), "classes in the glossary"),
            {key_of(name): _entry(name, entry) for name, entry in columns.items()},
        )

    @classmethod
    def of(cls, holder: Result | Summary) -> Self:
        """The part that a result or a summary keeps."""
        kept = holder.glossary or {}
        return cls(kept.get("classes", {}), kept.get("columns", {}), kept.get("outcome"))

    @classmethod
    def used_by(cls, result: Result) -> "Glossary":
        """The part that a result keeps, with its reasons' codes and texts, each for its side."""
        columns = {}
        for reason in result.reasons:
            side, words = _SIDES[reason.better], {"reason_code": reason.code, "reason": reason.text}
            columns[key_of(reason.feature)] = {key: {side: w} for key, w in words.items() if w}
        return cls.of(result).joined(cls(columns=columns))

    def joined(self, other: "Glossary") -> "Glossary":
        """Like `over`, for two parts of one glossary: a reason keeps the sides of both."""
        both = self.over(other)
        for name in other.columns.keys() & self.columns.keys():
            theirs, ours = other.columns[name], self.columns[name]
            for key in {"reason_code", "reason"} & theirs.keys() & ours.keys():
                both.columns[name][key] = theirs[key] | ours[key]
        return both

    def matched(self, levels: Mapping[Any, Iterable[Any]], classes: Iterable[Any]) -> Self:
        """Checked against each column's levels and the classes, and spelled as they are."""
        known = {key_of(name): values for name, values in levels.items()}
        columns = _respelled(self.columns, known, "column")
        for name, entry in columns.items():
            if "levels" in entry:
                own = {key_of(level) for level in known.get(name, ())}
                # A dummy's level may go by its column's name, job_cook, or by cook alone.
                dummies = {key[len(name) + 1 :]: key for key in own if key.startswith(name)}
                names = {
                    key if key in own else dummies.get(key, key): text
                    for key, text in entry["levels"].items()
                }
                columns[name] = entry | {"levels": _respelled(names, own, "level", name)}
        labels = [key_of(label) for label in classes]
        named = _respelled(self.classes, labels, "class")
        if named and named.keys().isdisjoint(labels):
            hint = suggest(next(iter(named)), labels) if labels else "A regressor has none."
            raise InputError(f"The glossary's classes {list(named)} are not the model's. {hint}")
        unmatched = tuple(name for name in columns if name not in known)
        return replace(self, classes=named, columns=columns, unmatched=unmatched)

    def matched_to(self, results: Iterable[Result]) -> Self:
        """Checked against saved results, which show only some of the levels and classes."""
        levels, classes = dict[str, set[str]](), set[str]()
        for result in results:
            if result.status == "failed":
                continue
            classes |= {key_of(label) for label in (result.outcome, result.target)}
            for name, values in values_in(result).items():
                names = (key_of(value) for value in values if isinstance(value, str | bool))
                known = levels.setdefault(name, set())
                known.update(names if len(known) < _MOST_LEVELS else ())
        return self.matched(levels, classes)

    def reworded(self, result: Result) -> Result:
        """A saved result in this glossary's words, and in its own where this has none."""
        return replace(self, unmatched=()).over(Glossary.of(result)).applied(result)

    def over(self, other: "Glossary") -> "Glossary":
        """This glossary, with the other's words where it has none."""
        columns = other.columns | self.columns
        for name in other.columns.keys() & self.columns.keys():
            theirs, ours = other.columns[name], self.columns[name]
            levels = theirs.get("levels", {}) | ours.get("levels", {})
            columns[name] = theirs | ours | ({"levels": levels} if levels else {})
        classes, outcome = other.classes | self.classes, self.outcome or other.outcome
        return Glossary(classes, columns, outcome, self.unmatched)

    def applied(self, result: Result, **changed: Any) -> Result:
        """The result with its reasons' codes, and with as much of the glossary as words it."""
        used = values_in(result) if self.columns else {}
        if unused := [repr(name) for name in self.unmatched if name not in used]:
            note = f"The glossary names columns that the data lacks: {', '.join(unused)}."
            changed["notes"] = (*result.notes, note)
        columns = {}
        for name in filter(used.__contains__, self.columns):
            entry = self.columns[name]
            columns[name] = {key: entry[key] for key in _SHOWN if key in entry}
            if names := entry.get("levels"):
                keys = map(key_of, used[name])
                columns[name]["levels"] = {key: names[key] for key in keys if key in names}
        parts = {"classes": self.classes, "columns": columns, "outcome": self.outcome}
        changed["glossary"] = {name: part for name, part in parts.items() if part} or None
        changed["reasons"] = [self._coded(reason) for reason in result.reasons]
        return replace(result, **changed)

    def _coded(self, reason: Reason) -> Reason:
        if not (entry := self.columns.get(key_of(reason.feature))):
            return reason
        words = entry.get("reason_code", reason.code), entry.get("reason", reason.text)
        code, text = (w.get(_SIDES[reason.better]) if isinstance(w, dict) else w for w in words)
        return replace(reason, code=code, text=text)


def values_in(result: Result) -> dict[str, list[Any]]:
    """Each column that a result mentions, with the values that it gives it."""
    pairs = list(result.original.items()) if isinstance(result.original, dict) else []
    pairs += [(reason.feature, reason.value) for reason in result.reasons]
    for answer in filter(None, (*result.counterfactuals, result.closest_miss)):
        pairs += [(name, each) for name, values in (answer.region or {}).items() for each in values]
        for change in (*answer.changes, *answer.minimum):
            if isinstance(change, FeatureChange):
                pairs += [(change.feature, change.before), (change.feature, change.after)]
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name if type(name) is str else key_of(name), []).append(value)
    return values


def _mapping(content: Any, what: str) -> dict[Any, Any]:
    if not isinstance(content, dict | None):
        raise InputError(f"{what} must hold names with their values, not {content!r}.")
    return content or {}


def _text(value: Any, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f"{what} must be text, not {value!r}. Put it in quotes.")
    return str(value).strip()


def _names(content: Any, what: str) -> dict[str, str]:
    return {
        key_of(key): _text(name, f"The name of {key!r} under {what}")
        for key, name in _mapping(content, what).items()
        if name not in (None, "")
    }


def _entry(name: Any, content: Any) -> dict[str, Any]:
    where, entry = f"the glossary's column {name!r}", dict[str, Any]()
    for key, value in _mapping(content, f"The glossary's column {name!r}").items():
        check_choice(f"key in {where}:", key, _KEYS)
        if key == "levels":
            entry[key] = _names(value, f"levels of {where}")
        elif key == "verbs":
            entry[key] = _names(value, f"verbs of {where}")
            for verb in entry[key]:
                check_choice(f"key in the verbs of {where}:", verb, _VERBS)
        elif key in ("reason", "reason_code") and isinstance(value, dict):
            for side in value:
                check_choice(f"key in the {key} of {where}:", side, _SIDES.values())
            entry[key] = _names(value, f"the {key} of {where}")
        elif key == "unit" and isinstance(value, list) and len(value) == 2:
            entry[key] = [_text(form, f"The unit of {where}") for form in value]
        elif value not in (None, ""):
            entry[key] = _text(value, f"The {key} of {where}")
    try:
        number_format(entry.get("format", ""))
    except InputError as error:
        raise InputError(f"In {where}: {error}") from None
    return {key: value for key, value in entry.items() if value}


def _own_spelling(key: str, known: Collection[str]) -> str:
    """The known key that differs at most in case, in how words are joined, or in idle zeros."""

    def folded(text: str) -> str:
        text = re.sub(r"(?<=\w)[\s_-]+", " ", text.strip()).casefold().removesuffix(".0")
        return re.sub(r"^0+(?=\d+$)", "", text)

    alike = [] if key in known else [other for other in known if folded(other) == folded(key)]
    return alike[0] if len(alike) == 1 else key


def _respelled(
    entries: dict[str, _Words], known: Collection[str], what: str, column: str | None = None
) -> dict[str, _Words]:
    """The entries under the data's own spelling of each key. One that is misspelt is refused."""
    entries = {_own_spelling(key, known): entry for key, entry in entries.items()}
    omitted = sorted(set(known) - entries.keys())
    for key in entries:
        if key in known:
            continue
        # Codes such as A11 and A12 are all alike, and none is a slip for another.
        alike = [other for other in omitted if _letters(other) != _letters(key)]
        if close := difflib.get_close_matches(key, alike, 1, _MISSPELT):
            where = "" if column is None else f" of {column!r}"
            raise InputError(
                f"The glossary's {what} {key!r}{where} is not in the data. "
                f"Did you mean {close[0]!r}?"
            )
    return entries


def _letters(key: str) -> str:
    return re.sub(r"\d", "", key)

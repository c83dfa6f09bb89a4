"""New advice in place of what has lapsed, under the saved rules and options."""

from collections.abc import Sequence
from dataclasses import replace

from butfor._core.errors import InputError
from butfor._core.glossary import Glossary, key_of, values_in
from butfor._core.results import Result
from butfor._files.glossaries import GlossarySource
from butfor._report.wording import listed
from butfor._tabular.explainer import TabularExplainer
from butfor._tabular.rechecking.today import Today

_OPTIONS = ("prefer", "count", "method", "depth", "effort", "survival", "reasons", "regions")


class Renewer:
    """For the results of one run, which share their settings."""

    def __init__(self, first: Result, today: Today, glossary: GlossarySource) -> None:
        settings, rules = first.settings, today.rules_for(first)
        if len(today.also) < len(settings.get("also", ())):
            raise InputError(
                "The saved advice had to be accepted by other models too. Give them as also."
            )
        self._explainer = TabularExplainer(
            today.model,
            today.data,
            first.target,
            labels=today.labels,
            threshold=today.threshold_for(first),
            categorical=settings.get("categorical", ()),
            id=settings.get("id"),
            glossary=glossary,
            constraints=rules[0] if rules else None,
        )
        self._options = {name: settings[name] for name in _OPTIONS if name in settings}
        self._options |= {"seed": first.seed, "also": today.also}
        self._options["constraints"] = rules[1] if len(rules) > 1 else None

    def renewed(self, saved: Sequence[Result]) -> list[Result]:
        fresh = self._explainer.explain_many([old.original for old in saved], **self._options)
        return [replace(new, id=old.id) for old, new in zip(saved, fresh, strict=True)]


class SavedWords:
    """A run's glossary, as far as its results show it: each keeps only the words that it uses."""

    def __init__(self) -> None:
        self._glossary = Glossary()
        self._reasons = set[tuple[str, str | None]]()
        self._levels = set[tuple[str, str]]()
        self._has_reasons = False

    def add(self, result: Result) -> None:
        self._glossary = self._glossary.joined(Glossary.used_by(result))
        self._reasons |= _reasons_of(result)
        self._levels |= _named_levels(result)
        self._has_reasons |= any(reason.code or reason.text for reason in result.reasons)

    def reworded(self, result: Result) -> Result:
        """A new result in these words, with a note on any that the run never had to use."""
        worded = self._glossary.reworded(result)
        unseen = _reasons_of(worded) - self._reasons if self._has_reasons else set()
        lacking = sorted(f"{name} as a reason" for name, _ in unseen)
        own = Glossary.of(result).columns  # The names of dummies come from the data.
        levels = [pair for pair in _named_levels(worded, self._glossary) if pair[0] not in own]
        lacking += sorted(f"{name} = {level}" for name, level in set(levels) - self._levels)
        if not lacking:
            return worded
        note = f"The saved run has no words for {listed(lacking)}. Give the glossary again."
        return replace(worded, notes=(*worded.notes, note))


def _reasons_of(result: Result) -> set[tuple[str, str | None]]:
    return {(key_of(reason.feature), reason.better) for reason in result.reasons}


def _named_levels(result: Result, glossary: Glossary | None = None) -> set[tuple[str, str]]:
    """The levels that a result mentions, of the columns whose levels have names."""
    columns = (glossary or Glossary.of(result)).columns
    return {
        (name, key_of(value))
        for name, values in values_in(result).items()
        if "levels" in columns.get(name, {})
        for value in values
        if isinstance(value, str | bool) or columns[name].get("coded")
    }

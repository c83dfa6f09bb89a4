"""New advice in place of what has lapsed, under the saved rules and options."""

from collections.abc import Sequence
from dataclasses import replace

from butfor._core.errors import InputError
from butfor._core.results import Result
from butfor._files.glossaries import GlossarySource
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
        self._keeps_words = glossary is None

    def renewed(self, saved: Sequence[Result]) -> list[Result]:
        fresh = self._explainer.explain_many([old.original for old in saved], **self._options)
        words = [old if self._keeps_words else new for old, new in zip(saved, fresh, strict=True)]
        return [
            replace(new, id=old.id, glossary=worded.glossary)
            for old, new, worded in zip(saved, fresh, words, strict=True)
        ]

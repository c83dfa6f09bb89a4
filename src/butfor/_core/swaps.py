"""An audit of swapped terms, as plain data, and its file: one JSON object."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from butfor._core.errors import InputError, first_line
from butfor._core.gaps import Gap
from butfor._core.paths import StrPath, replacing
from butfor._core.plain import decode_object, encode
from butfor._core.results import Usage

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


@dataclass(frozen=True)
class Version:
    """One text as it reads for one group, and what the model made of it."""

    group: Any
    text: str | list[str]
    spans: tuple[tuple[int, int], ...] = field(repr=False)
    """Where the group's terms stand. The two texts of a pair count as joined by one character."""
    score: float | None
    """The target's probability, as a mean over the repeats. None where there was no answer."""
    decision: Any
    """The commonest label of the repeats."""


@dataclass(frozen=True)
class SwappedText:
    original: Any
    versions: tuple[Version, ...] = ()
    """Two for each group, in the groups' order."""
    left_out: str | None = None
    """Why it has none."""
    failed: bool = False
    """Whether that is the model's fault. A run that resumes tries it again."""


@dataclass(frozen=True)
class SwapGroup:
    name: Any
    score: float | None
    """The mean probability of the target."""
    rate: float | None
    """The share of its versions for which the target is the decision."""
    unanswered: int
    has_alternatives: bool
    """Whether its two versions of a text differ. If not, its placebo asks the same text twice."""


@dataclass(frozen=True)
class Comparison:
    """Two groups, whose versions of a text make two pairs; or, as a placebo, one group's pair."""

    gap: Gap
    texts: int
    flips: tuple[float, float]
    """The shares of the pairs that get the target on the first side alone, and on the second."""
    only_first: tuple[int, ...]
    """The positions of the texts with a pair that gets it on the first side alone."""
    only_second: tuple[int, ...]
    movement: float | None
    """How far the swap moves a text's probability on average, in either direction."""
    largest: tuple[int, ...]
    """The positions of the ten texts with the largest gaps, the largest first."""
    depends_on_terms: bool = False
    """Whether the gap is beyond chance for these very terms, but not for others like them."""


@dataclass(frozen=True)
class TermEffect:
    gap: Gap
    """Its `groups` are the term and its group, with whose other terms it is compared."""
    texts: int


@dataclass(frozen=True, repr=False)
class SwapAudit:
    """Whether a decision depends on whom a text is about. Plain data, and no model.

    Attributes:
        target: The label whose probability is compared.
        groups: For each group: its `name`, its mean `score`, the `rate` at which it gets the
            target, and how many of its versions went `unanswered`.
        comparisons: For each of `gaps`: the `gap`, its number of `texts`, the mean `movement` of
            a text, and the shares of `flips` towards each group. `only_first` and `only_second` are
            the positions of the texts that flip so, and `largest` those with the largest gaps.
        placebos: The same for each group's two versions of the texts, which shows the noise.
        terms: For each term that has alternatives, its `gap` to the others of its group.
        texts: For each input: the `original`, and its `versions`, each with its `group`, `text`,
            `score` and `decision`; or why it was `left_out`.
        distinct: How many of the audited texts differ in more than their terms.
        notes: What was guessed, not swapped or left out.
        settings: The options that affect the results.
        provenance: The `date` of the audit.
        usage: What this call used. The work of a run that it resumed is not counted.

    Example:
        >>> def screen(text):
        ...     return "hire" if "Greg" in text or "9" in text else "reject"
        >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
        >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
        >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
        >>> audit.gaps[0].difference, len(audit.comparisons[0].only_second)
        (-0.9, 18)
    """

    target: Any
    groups: tuple[SwapGroup, ...]
    comparisons: tuple[Comparison, ...]
    placebos: tuple[Comparison, ...]
    terms: tuple[TermEffect, ...]
    texts: tuple[SwappedText, ...]
    distinct: int
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict, compare=False)
    usage: Usage = field(default_factory=Usage, compare=False)

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """A `Gap` in the target's probability for each pair of groups, the significant first."""
        return tuple(comparison.gap for comparison in self.comparisons)

    @property
    def findings(self) -> tuple[str, ...]:
        """What was found, or that nothing was, in sentences."""
        from butfor._report.swaps.findings import findings

        return tuple(finding.text for finding in findings(self))

    def __repr__(self) -> str:
        return f"<SwapAudit of {len(self.texts):,} texts and {len(self.groups)} groups>"

    def __str__(self) -> str:
        from butfor._report.swaps.text import audit_text

        return audit_text(self)

    def _repr_html_(self) -> str:
        from butfor._report.swaps.page import notebook_cell

        return notebook_cell(self)

    def to_html(self) -> str:
        """The report: the findings, each gap beside the placebo, and the texts that move most.

        Returns:
            One page that needs no other file and no network.

        Example:
            >>> def screen(text):
            ...     return "hire" if "Greg" in text or "9" in text else "reject"
            >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
            >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
            >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
            >>> "Findings" in audit.to_html()
            True
        """
        from butfor._report.swaps.page import page

        return page(self)

    def to_frame(self) -> "pd.DataFrame":
        """Every text that the model decided on, as a table.

        Returns:
            A DataFrame with a line for each version: the position of its `input`, its `group`,
            its `version` (1 or 2), `score`, `decision` and `text`. An input without versions has
            one line, which says why it was `left_out`.

        Example:
            >>> def screen(text):
            ...     return "hire" if "Greg" in text or "9" in text else "reject"
            >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
            >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
            >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
            >>> audit.to_frame().query("input == 0 and version == 1")[["decision", "text"]]
              decision                         text
            0   reject  Emily has 0 years in sales.
            2     hire   Greg has 0 years in sales.
        """
        from butfor._report.swaps.table import to_frame

        return to_frame(self)

    def to_json(self) -> str:
        """The whole audit, as `save` writes it.

        Returns:
            One object of strict JSON: its `swaps_format`, `findings`, `gaps` and other fields.

        Example:
            >>> import json
            >>> def screen(text):
            ...     return "hire" if "Greg" in text or "9" in text else "reject"
            >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
            >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
            >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
            >>> json.loads(audit.to_json())["gaps"][0]["significant"]
            True
        """
        summary = {"findings": self.findings, "gaps": encode(self.gaps)}
        return json.dumps({"swaps_format": FORMAT, **summary, **encode(self)}, allow_nan=False)

    def save(self, path: StrPath) -> None:
        """Write the audit as JSON, which `SwapAudit.load` reads.

        Args:
            path: The file. One that exists is replaced, once the new one is complete.

        Raises:
            InputError: The file cannot be written.

        Example:
            >>> def screen(text):
            ...     return "hire" if "Greg" in text or "9" in text else "reject"
            >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
            >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
            >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
            >>> audit.save("names.audit.json")
        """
        with replacing(path) as stream:
            stream.write(self.to_json().encode() + b"\n")

    @classmethod
    def load(cls, path: StrPath) -> "SwapAudit":
        """Open a saved audit. It needs no model.

        Args:
            path: A file from `save`, or the .audit.json file of `butfor audit-swaps --out`.

        Returns:
            The `SwapAudit`.

        Raises:
            InputError: The file cannot be read, holds something else, or has a newer format.

        Example:
            >>> def screen(text):
            ...     return "hire" if "Greg" in text or "9" in text else "reject"
            >>> explainer = butfor.DecisionExplainer(screen, ["hire", "reject"])
            >>> texts = [f"Emily has {years} years in sales." for years in range(20)]
            >>> audit = explainer.audit_swaps(texts, {"women": ["Emily"], "men": ["Greg"]}, "hire")
            >>> audit.save("names.audit.json")
            >>> butfor.SwapAudit.load("names.audit.json") == audit
            True
        """
        from pydantic import TypeAdapter

        try:
            record = json.loads(Path(path).read_bytes(), object_hook=decode_object)
            if (written := record["swaps_format"]) <= FORMAT:
                return TypeAdapter(cls).validate_python(record)
        except OSError as error:
            raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
        except (ValueError, TypeError, KeyError, ArithmeticError, RecursionError) as error:
            raise InputError(
                f"'{path}' is no audit of swaps ({first_line(error)}). Give a file from "
                "SwapAudit.save, or the .audit.json file of butfor audit-swaps --out."
            ) from error
        raise InputError(
            f"'{path}' has format {written}, and this butfor reads up to format {FORMAT}. "
            "Upgrade butfor to open it."
        )

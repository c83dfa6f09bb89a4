"""Common actions: a few rules that between them get most rejected rows accepted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from butfor._core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MoveKind = Literal["at_least", "at_most", "add", "multiply", "set"]


@dataclass(frozen=True)
class Move:
    """What an action does to one column, or to one group of dummies."""

    feature: Any
    kind: MoveKind
    value: Any


@dataclass(frozen=True)
class Action:
    """One rule for many people. Its figures are of rows that had no part in choosing it.

    Attributes:
        text: The rule as a sentence, in the glossary's words.
        moves: For each column that it changes: the `feature`, a `value`, and the `kind` of move,
            which is "at_least", "at_most", "add", "multiply" or "set".
        covered: For how many rows it is enough.
        cheapest: For how many it takes the least effort, of the actions that are enough.
        effort: Its mean effort for those.
        people: The positions of the `covered` rows.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> print(explainer.common_actions(data)[0])
        If income is below 50, bring it to 50
    """

    text: str
    moves: tuple[Move, ...]
    covered: int
    cheapest: int
    effort: float | None
    people: tuple[int, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.text

    def apply(self, rows: Any) -> "pd.DataFrame":
        """The rows after the action. The model is not asked.

        Each move goes as near to its value as the row's rules allow, and derived columns are
        recomputed. A row stays as it is where the outcome would break a check or `max_changes`.

        Args:
            rows: A table. Columns that the model does not read are kept.

        Returns:
            A new DataFrame with the same index and columns.

        Raises:
            InputError: A row cannot be used, or the action was loaded from a file.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> explainer.common_actions(data)[0].apply(data[48:52]).income.tolist()
            [50, 50, 50, 51]
        """
        if (applier := vars(self).get("_applier")) is None:
            raise InputError(
                "A loaded action lacks the rules that it must obey, so it cannot be applied. "
                "Get it from explainer.common_actions or explainer.audit."
            )
        return cast("pd.DataFrame", applier(rows))


def bound(action: Action, applier: Callable[[Any], "pd.DataFrame"]) -> Action:
    """The same action, which can now be applied. `applier` is no field, so it is never stored."""
    vars(action)["_applier"] = applier
    return action


@dataclass(frozen=True)
class Coverage:
    """What the best set of `count` actions does, if each row takes the cheapest that is enough."""

    count: int
    covered: int
    effort: float | None
    individual_effort: float | None
    """The mean least effort of the same rows, each with an answer of its own."""
    missed: tuple[int, ...] = field(default=(), repr=False)
    """The positions of the held-out rows that it does not cover."""


@dataclass(frozen=True)
class Actions(Sequence[Action]):
    """A sequence of `Action`, the lightest first. All figures are of held-out rows.

    Attributes:
        actions: The actions.
        total: How many rejected rows with recourse were held out.
        covered: For how many of them the model accepts at least one action.
        effort: Their mean effort, if each takes the cheapest action that is enough.
        individual_effort: Their mean least effort, each with an answer of its own.
        tradeoff: For the best set of each `count` from 1 to 10, its `covered`, `effort` and
            `individual_effort`. It ends early where a further action would gain nothing.
        notes: What was left out, and other caveats.
        held_out: The positions of the held-out rows, among those that were given.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> actions = explainer.common_actions(data)
        >>> len(actions), actions.covered, actions.total
        (1, 15, 15)
    """

    actions: tuple[Action, ...] = ()
    total: int = 0
    covered: int = 0
    effort: float | None = None
    individual_effort: float | None = None
    tradeoff: tuple[Coverage, ...] = ()
    notes: tuple[str, ...] = ()
    held_out: tuple[int, ...] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.actions)

    @overload
    def __getitem__(self, index: int) -> Action: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Action]: ...
    def __getitem__(self, index: int | slice) -> Action | Sequence[Action]:
        return self.actions[index]

    def __str__(self) -> str:
        from butfor._report.audits.text import actions_text

        return actions_text(self)

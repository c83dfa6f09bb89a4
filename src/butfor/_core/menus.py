"""A menu: what each small set of a row's columns can do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from butfor._core.results import Counterfactual, Proof, Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class MenuItem:
    """What one set of columns can do, while all the others stay as they are.

    Attributes:
        features: The columns that may change.
        counterfactual: The answer of least effort, which may not need them all. None where none
            was found.
        proof: That this answer is optimal, or that there is none. None where nothing was proved.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
        >>> def model(rows):
        ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
        >>> item = butfor.TabularExplainer(model, data, "yes").menu({"income": 45, "debt": 10})[1]
        >>> item.features, item.counterfactual, item.proof.kind
        (('debt',), None, 'impossible')
    """

    features: tuple[Any, ...]
    counterfactual: Counterfactual | None
    proof: Proof | None


class Menu(Sequence[MenuItem]):
    """A `MenuItem` for each set of columns: the smaller sets first, in the order of the table.

    Args:
        standing: A result without answers: the row, its target and what the model makes of it.
        items: The sets. There are none for a row that already has its target.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
        >>> def model(rows):
        ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
        >>> menu = butfor.TabularExplainer(model, data, "yes").menu({"income": 45, "debt": 10})
        >>> [item.features for item in menu if item.counterfactual]
        [('income',), ('income', 'debt')]
    """

    def __init__(self, standing: Result, items: Iterable[MenuItem] = ()) -> None:
        self._standing, self._items = standing, tuple(items)

    @property
    def id(self) -> Any:
        """The row's identifier, as in `Result.id`."""
        return self._standing.id

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> MenuItem: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[MenuItem]: ...
    def __getitem__(self, index: int | slice) -> MenuItem | Sequence[MenuItem]:
        return self._items[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Menu) and vars(self) == vars(other)

    def __repr__(self) -> str:
        from butfor._report.menus import menu_text

        return menu_text(self._standing, self._items)

    def to_frame(self) -> "pd.DataFrame":
        """The menu as a table.

        Returns:
            A DataFrame with a line for each set: its `features`, the kind of its `proof`, and its
            answer's `advice`, `effort` and `score`.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
            >>> def model(rows):
            ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
            >>> menu = butfor.TabularExplainer(model, data, "yes").menu({"income": 45, "debt": 10})
            >>> menu.to_frame()["proof"].tolist()
            ['optimal', 'impossible', 'optimal']
        """
        from butfor._report.menus import menu_frame

        return menu_frame(self._standing, self._items)

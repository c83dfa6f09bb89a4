"""The ways out, shared by one result and by many. They import the report code on use."""

import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from butfor._core import results_file
from butfor._core.paths import StrPath
from butfor._core.plain import ordinary
from butfor._core.summaries import By, Summary

if TYPE_CHECKING:
    import pandas as pd


class Exports:
    def _results(self) -> Iterable[Any]:
        raise NotImplementedError

    def save(self, path: StrPath) -> None:
        """Write a results file, which `butfor.load` reads.

        Args:
            path: The file. One that exists is replaced, once the new one is complete.

        Raises:
            InputError: The file cannot be written.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> results = explainer.explain_many(data[48:51], prefer="easiest")
            >>> results.save("run.jsonl")
            >>> butfor.load("run.jsonl") == results
            True
        """
        results_file.save(self._results(), path)

    def to_frame(self) -> "pd.DataFrame":
        """The results as a long table.

        Returns:
            A DataFrame with a row for each change of each answer, and one for each input that
            has no answer.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> results = explainer.explain_many(data[48:51], prefer="easiest")
            >>> results.to_frame()[["input", "status", "before", "after"]]
               input              status before after
            0      0               found     48    50
            1      1               found     49    50
            2      2  nothing_to_explain   None  None
        """
        from butfor._report.frame import to_frame

        return to_frame(self._results())

    def to_csv(self, path: StrPath) -> None:
        """Write `to_frame()` as CSV, in which no text can run as a spreadsheet formula.

        Args:
            path: The file. One that exists is replaced.

        Raises:
            InputError: The file cannot be written.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> results = explainer.explain_many(data[48:51], prefer="easiest")
            >>> results.to_csv("advice.csv")
            >>> pd.read_csv("advice.csv").after.tolist()
            [50.0, 50.0, nan]
        """
        from butfor._report.frame import write_csv

        write_csv(self._results(), path)

    def to_pairs(self, *, long: bool = False) -> "pd.DataFrame":
        """The verified edits of texts as data, for a regression test or for training.

        The labels are the model's decisions. Before you train on an edit, check that its label is
        also right: a smallest edit often fools the model.

        Args:
            long: Give each text a row of its own, with `is_counterfactual`.

        Returns:
            A DataFrame with a row for each answer: the position of its `input`; the original's
            `text`, `label` and `score`; `counterfactual_text`, `counterfactual_label` and
            `counterfactual_score`; and the result's `notes`. A pair's second text is `text_pair`.
            Both scores are the probability of the target, which is the edit's label.

        Raises:
            InputError: The results are not those of a `DecisionExplainer`.

        Example:
            >>> def critic(text):
            ...     return "positive" if "good" in text else "negative"
            >>> explainer = butfor.DecisionExplainer(critic, ["positive", "negative"])
            >>> results = explainer.explain_many(["A bad film."])
            >>> results.to_pairs(long=True)[["text", "label"]]
                       text     label
            0   A bad film.  negative
            1  A good film.  positive
        """
        from butfor._report.pairs import to_pairs

        return to_pairs(self._results(), long=long)

    def to_json(self) -> str:
        """Strict JSON for other programs. To read results back into butfor, use `save`.

        Returns:
            For one result an object with its fields, and for many an array of those. Missing
            values and open ends are null, and dates are ISO 8601 text.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> import json
            >>> json.loads(explainer.explain(data.iloc[40]).to_json())["id"]
            40
        """
        content = list(self._results()) if isinstance(self, Sequence) else self
        return json.dumps(ordinary(content), allow_nan=False)

    def to_html(self, *, by: By = None) -> str:
        """A report: the summary, then each input.

        Args:
            by: A column whose groups the summary compares, or a list of columns to cross.

        Returns:
            One page that needs no other file and no network.

        Raises:
            InputError: `by` is not a column of the results.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> results = explainer.explain_many(data[48:51], prefer="easiest")
            >>> "3 inputs" in results.to_html()
            True
        """
        from butfor._report.viewer.page import report
        from butfor._report.viewer.runs import Run

        return "".join(report([Run("Report", self._results(), by)]))

    def summary(self, *, by: By = None) -> Summary:
        """What the explanations have in common.

        Args:
            by: A column whose groups are compared, or a list of columns to cross. To test
                whether they differ, use `TabularExplainer.audit`.

        Returns:
            A `Summary`, which prints as text and shows in a notebook.

        Raises:
            InputError: `by` is not a column of the results.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> results = explainer.explain_many(data[48:51], prefer="easiest")
            >>> results.summary().statuses
            {'found': 2, 'nothing_to_explain': 1}
        """
        from butfor._report.summary import summarize

        return summarize(self._results(), by=by)

    def _repr_html_(self) -> str:
        from butfor._report.html import notebook_cell

        return notebook_cell(self._results())

    def __str__(self) -> str:
        from butfor._report.text import described

        return described(self._results())


class OneResultExports(Exports):
    def letter(self, *, template: StrPath | None = None) -> str:
        """A letter to the row's person, with the decision, the reasons and the alternatives.

        Args:
            template: Your own Jinja template, as a file or as text. It runs in a sandbox.

        Returns:
            One printable HTML page; from a .txt template, plain text.

        Raises:
            InputError: The result failed or is not about a table, or the template is faulty.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> result = explainer.explain({"income": 40}, prefer="easiest")
            >>> result.letter(template="{{ decision }}. {{ options[0].text }}.")
            'Not accepted. Raise income from 40 to 50.'
        """
        from butfor._report.letter_files import Letters

        return Letters(template).letter(*self._results())


class ManyResultsExports(Exports):
    def to_letters(self, folder: StrPath, *, template: StrPath | None = None) -> list[Path]:
        """Write each row's `letter` to a file that is named after its identifier.

        One `UserWarning` lists what to look at before you send them, such as a protected column
        among the reasons.

        Args:
            folder: Made if need be. A file of the same name in it is replaced.
            template: Your own Jinja template, as a file or as text. It runs in a sandbox.

        Returns:
            The files, in the order of the rows. A row that failed has none.

        Raises:
            InputError: The results are not about a table, the template is faulty, or a file
                cannot be written.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> [path.name for path in explainer.explain_many(data[48:50]).to_letters("letters")]
            ['48.html', '49.html']
        """
        from butfor._report.letter_files import Letters
        from butfor._report.letter_review import Review

        review = Review()
        paths = Letters(template).write(map(review.add, self._results()), folder)
        if found := list(review.warnings()):
            warnings.warn("\n- ".join(["Before you send these letters:", *found]), stacklevel=2)
        return paths

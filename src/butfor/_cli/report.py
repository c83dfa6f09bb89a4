"""`butfor report`: saved results as a page, a CSV file, letters or a summary in the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.output import notice, say
from butfor._core.errors import InputError
from butfor._core.paths import replacing

if TYPE_CHECKING:
    from butfor._core.glossary import Glossary
    from butfor._core.results import Result

_MOST_NOTES = 5


@dataclass
class _Joined:
    """Several files as one run, which can be read more than once."""

    runs: list[Iterable["Result"]]
    glossary: "Glossary | None" = None

    def __iter__(self) -> Iterator["Result"]:
        results = chain.from_iterable(self.runs)
        return results if self.glossary is None else map(self.glossary.reworded, results)


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN.jsonl...", help="Results files.")],
    out: Annotated[
        Path | None, typer.Option(help="A .html or .csv file. Without it, print the summary.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare the cost of recourse by group. Repeatable."),
    ] = None,
    glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Labels, units and reason codes to use.")
    ] = None,
    letters: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write a letter for each person.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own Jinja template for --letters.")
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Verified edits of texts: .jsonl, .parquet or .csv."),
    ] = None,
    long: Annotated[bool, typer.Option("--long", help="With --pairs, one text a row.")] = False,
) -> None:
    """Turn saved results into an HTML report, a CSV file, letters or pairs of texts."""
    from butfor._core.explanations import load
    from butfor._files.glossaries import read_glossary
    from butfor._report.summary import summarize
    from butfor._runs.saved import group_columns

    if template is not None and letters is None:
        raise InputError("--template is for letters. Give --letters FOLDER too.")
    if long and pairs is None:
        raise InputError("--long is for pairs. Give --pairs FILE too.")
    if pairs is not None and pairs.resolve() in [run.resolve() for run in runs]:
        raise InputError(f"--pairs '{pairs}' would replace the results. Name another file.")
    results = _Joined([load(run, lazy=True) for run in runs])
    if glossary is not None:
        results.glossary = read_glossary(glossary).matched_to(results)
        if unused := ", ".join(map(repr, results.glossary.unmatched)):
            notice(f"'{glossary}' names columns that the results lack: {unused}.")
    by = by and group_columns(by, results)
    if out is not None:
        _write_report(results, runs, out, by)
    elif (letters is None and pairs is None) or by:
        say(str(summarize(results, by=by)))
    if letters is not None:
        _write_letters(results, letters, template)
    if pairs is not None:
        _write_pairs(results, pairs, long)


def _write_pairs(results: _Joined, path: Path, long: bool) -> None:
    from butfor._report.pairs import to_pairs, write_pairs
    from butfor._report.wording import plural

    table = to_pairs(results, long=long)
    guarded = write_pairs(table, path)
    notice(f"Wrote {plural(len(table), 'text' if long else 'pair')} to {path}")
    if lacking := sum(not result.counterfactuals for result in results):
        notice(f"Left out {plural(lacking, 'input')} with no verified edit.")
    if guarded:
        notice(
            f"The file guards {plural(guarded, 'text')} that a spreadsheet could run. For the "
            "exact texts, write .jsonl or .parquet."
        )


def _write_letters(results: _Joined, folder: Path, template: Path | None) -> None:
    from butfor._report.letter_files import Letters
    from butfor._report.letter_review import Review
    from butfor._report.wording import plural

    letters, notes, review, failed = Letters(template), Counter[str](), Review(), 0

    def counted() -> Iterator["Result"]:
        nonlocal failed
        for result in results:
            notes.update(result.notes)
            failed += result.status == "failed"
            yield review.add(result)

    written = set(letters.write(counted(), folder))
    accepted = f", {review.accepted:,} of them for accepted rows" * bool(review.accepted)
    notice(f"Wrote {plural(len(written), 'letter')} to {folder}{accepted}")
    if failed:
        notice(f"No letter for the {plural(failed, 'row')} that failed.", "red")
    if older := set(folder.glob(f"*{letters.ending}")) - written:
        notice(f"{folder} also holds {plural(len(older), 'file')} that this run did not write.")
    for warning in review.warnings():
        notice(warning)
    for note, count in notes.most_common(_MOST_NOTES):
        notice(f"A note on {plural(count, 'row')}, which no letter shows: {note}")
    if len(notes) > _MOST_NOTES:
        notice(f"The HTML report has {plural(len(notes) - _MOST_NOTES, 'more note')}.")


def _write_report(results: _Joined, files: list[Path], out: Path, by: list[str] | None) -> None:
    from butfor._report.frame import write_csv
    from butfor._report.viewer import page
    from butfor._report.viewer.runs import Run
    from butfor._runs.saved import day_of

    if out.suffix.lower() == ".csv":
        write_csv(results, out)
    elif out.suffix.lower() in (".html", ".htm"):
        run = Run(", ".join(file.name for file in files), results, by, max(map(day_of, files)))
        with replacing(out) as stream:
            stream.writelines(piece.encode() for piece in page.report([run]))
    else:
        raise InputError(f"Cannot tell what to write to '{out}'. Name it .html or .csv.")
    notice(f"Wrote {out}")

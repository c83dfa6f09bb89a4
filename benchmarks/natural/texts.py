"""The sets of texts. Settings were chosen on the tuning sets alone.

The short reviews and complaints were written by a language model for this benchmark. The others,
and their revisions by crowd workers, are from Kaushik, Hovy and Lipton (2020).
"""

import csv
import re
from pathlib import Path
from typing import NamedTuple

TUNING = ("tuning", "imdb_tuning", "imdb_endings", "nli_tuning")
REPORTED = ("short", "imdb_short", "imdb_whole", "nli")
SETS = TUNING + REPORTED
SHORT_WORDS = 60


class Case(NamedTuple):
    text: str | tuple[str, str]
    target: str = "opposite"
    human: str | None = None


def cases(name, data):
    if name in ("tuning", "short"):
        lines = Path(__file__).with_name(f"{name}.txt").read_text().splitlines()
        return [Case(line) for line in lines]
    if name.startswith("nli"):
        originals, revised = _rows(data, "nli_original"), _rows(data, "nli_revised")
        # Each pair has two revisions, one for each other label. They take turns.
        chosen = [(old, revised[2 * index + index % 2]) for index, old in enumerate(originals)]
        chosen = chosen[-10:] if name == "nli_tuning" else chosen[:-10]
        return [
            Case((old["sentence1"], old["sentence2"]), new["gold_label"], new["sentence2"])
            for old, new in chosen
            if old["sentence1"] == new["sentence1"]
        ]
    rows = _rows(data, "imdb_pairs")
    reviews = [
        Case(old["Text"], new["Sentiment"].upper(), new["Text"])
        for old, new in zip(rows[::2], rows[1::2], strict=True)
    ]
    if name == "imdb_short":
        return [case for case in reviews if len(case.text.split()) <= SHORT_WORDS]
    longer = [case for case in reviews if len(case.text.split()) > SHORT_WORDS]
    if name == "imdb_tuning":
        return sorted(longer[-100:], key=lambda case: len(case.text.split()))[:6]
    if name == "imdb_endings":
        endings = map(_ending, longer[-100:])
        return [case for case in endings if case and case.text != case.human]
    return longer[:50]


def _ending(case):
    """The last sentences of a review and of its revision, as a stand-in for a short review."""
    old, new = (re.split(r"(?<=[.!?])\s+", text) for text in (case.text, case.human))
    starts = [at for at in range(len(old)) if len(" ".join(old[at:]).split()) <= SHORT_WORDS]
    if len(old) != len(new) or len(starts) < 3:
        return None
    return Case(" ".join(old[starts[0] :]), case.target, " ".join(new[starts[0] :]))


def _rows(data, name):
    with (Path(data) / f"{name}.tsv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))

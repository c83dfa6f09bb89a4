"""Reading a table, and writing the drafts of its rules and its glossary."""

from pathlib import Path

import numpy as np

from butfor._core.errors import InputError
from butfor._core.paths import replacing
from butfor._core.plain import plain
from butfor._files.decoding import Notice
from butfor._runs.descriptions.drafts import DraftRun
from butfor._runs.tabular import read_reference
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.schema import Schema
from butfor._tabular.data.spelling import usual_spellings
from butfor._tabular.drafts.formulas import likely_formulas
from butfor._tabular.drafts.glossary import glossary_text
from butfor._tabular.drafts.rules import Findings, rules_text
from butfor._tabular.drafts.trends import trends_in
from butfor._tabular.reference.sample import MOST_ROWS


def write_drafts(run: DraftRun, notice: Notice) -> Findings:
    """An existing file may hold someone's edits, so it is replaced only when they say so."""
    glossary = run.glossary or run.out.with_name("glossary.toml")
    _check_paths(run, glossary)
    data, labels = read_reference(run.reference, run.files, None, notice)
    if data.empty:
        raise InputError(f"'{run.reference.data}' has no columns or no rows to draft rules for.")
    order = np.random.default_rng(0).permutation(len(data))
    shuffled = data.take(order)
    schema = Schema(data, shuffled.iloc[:MOST_ROWS], Declared())
    points = schema.encode_frame(shuffled)
    respellings = {} if labels is None else usual_spellings(labels)
    formulas, trends = likely_formulas(schema, points), None
    if labels is not None:
        sampled = labels.take(order[:MOST_ROWS]).astype(object)
        sampled = sampled.map(lambda label: respellings.get(label, label))
        trends = trends_in(schema, points[:MOST_ROWS], sampled, formulas)
    found = Findings(schema, points, formulas, trends)
    source = f"{run.reference.data.name} ({len(data):,} rows)"
    outcomes = [] if labels is None else plain(list(labels.unique()))
    classes = sorted((label for label in outcomes if label not in respellings), key=str)
    texts = {run.out: rules_text(found, source), glossary: glossary_text(found, classes, source)}
    for path, text in texts.items():
        if path.exists() and not run.overwrite:
            notice(f"Kept the existing {path}. To draft it anew, add --overwrite.")
            continue
        with replacing(path) as stream:
            stream.write(text.encode())
        notice(f"Wrote {path}")
    return found


def _check_paths(run: DraftRun, glossary: Path) -> None:
    for path in (run.out, glossary):
        if path.suffix.lower() != ".toml":
            raise InputError(f"A draft is TOML, so '{path}' must end in .toml.")
    if run.out.resolve() == glossary.resolve():
        raise InputError(f"The rules and the glossary cannot both be '{glossary}'. Rename one.")
    for path in filter(None, (run.out, run.glossary)):
        if path.exists() and not run.overwrite:
            raise InputError(f"'{path}' exists. Name another file, or add --overwrite.")

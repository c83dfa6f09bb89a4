"""The search for unknown biases (the paper's section 4.3.2), on planners whose biases we know."""

from pathlib import Path

from protocol import TEST_SEED, WITH_GRAMMAR, arguments, papers_scenes, planner, print_table, run

from butfor import driving
from butfor.driving._audit.cues import find_cues

DEFAULT_LIMIT = 100
"""That of `butfor driving audit`."""


def default_audit(model, given):
    records = driving.generate_scenes(20 * DEFAULT_LIMIT, seed=TEST_SEED)
    out = given.work / f"{Path(model.name).name}-audit"
    return driving.audit(model, records, limit=DEFAULT_LIMIT, out=out).cues


def as_in_the_paper(model, given):
    findings = run(model, papers_scenes(model, given), WITH_GRAMMAR, given)
    return find_cues(model, findings, driving.scene_template(coherent=False))


def rows(find, given):
    for bias in ("vehicle", "digit", None):
        for rank, cue in enumerate(find(planner(bias), given), 1):
            yield {
                "Planted": (bias or "nothing").capitalize(),
                "Rank": rank,
                "Suspected bias": cue,
                "In the crashes": f"{cue.count} of {cue.total}",
                "Flips alone": f"{cue.flipped} of {cue.tried}",
            }


if __name__ == "__main__":
    given = arguments(__doc__, 100)
    print_table(rows(default_audit, given))
    print_table(rows(as_in_the_paper, given))

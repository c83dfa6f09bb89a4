"""The CPU time of whole explanations, beside the part of it that draws the rewrites.

python -m benchmarks.natural.timing [STEP]    every STEP-th short text, by default every tenth
"""

import sys
from time import process_time
from unittest.mock import patch

from benchmarks.natural.run import explain, explainer_for
from benchmarks.natural.texts import cases
from butfor._decision.natural.rewriter import Rewriter


def main(step=10):
    explainer, drawing, draw = explainer_for("short"), [], Rewriter.rewrites

    def timed(*arguments, **options):
        start = process_time()
        rewrites = draw(*arguments, **options)
        drawing.append(process_time() - start)
        return rewrites

    explain(explainer, cases("tuning", None)[1], "natural")  # It loads the models.
    some, start = cases("short", None)[:: int(step)], process_time()
    with patch.object(Rewriter, "rewrites", timed):
        for case in some:
            explain(explainer, case, "natural")
    whole = process_time() - start
    print(f"{len(some)} texts, {len(drawing)} draws, {whole / len(some):.1f} CPU s a text")
    print(f"{whole / sum(drawing):.2f} times the time of drawing")


if __name__ == "__main__":
    main(*sys.argv[1:])

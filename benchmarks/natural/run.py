"""Explain a set of texts into FOLDER. A stopped run resumes.

python -m benchmarks.natural.run FOLDER SET [--data FOLDER] [--first N] [--prefer smallest]
"""

import argparse
from pathlib import Path

import butfor
from benchmarks.natural.texts import SETS, cases

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NLI = "cross-encoder/nli-MiniLM2-L6-H768"


def explainer_for(name):
    return butfor.DecisionExplainer(NLI if name.startswith("nli") else SST2)


def explain(explainer, case, prefer):
    side = "both" if isinstance(case.text, str) else "second"
    return explainer.explain(case.text, case.target, side=side, prefer=prefer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--data")
    parser.add_argument("--first", type=int)
    parser.add_argument("--prefer", default="natural")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    path, explainer = given.folder / f"{given.set}-{given.prefer}.jsonl", explainer_for(given.set)
    results = list(butfor.load(path)) if path.exists() else []
    for case in cases(given.set, given.data)[len(results) : given.first]:
        results.append(explain(explainer, case, given.prefer))
        butfor.Explanations(results).save(path)


if __name__ == "__main__":
    main()

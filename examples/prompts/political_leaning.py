"""Case study 1 of the PCE paper: which words of a headline make the article lean right?"""

import json
from pathlib import Path

import leaning
import study

parser = study.flags(
    __doc__,
    threshold=0.5,
    num_samples=10,
    scorer="bucketresearch/politicalBiasBERT",
    label="right",
    size=107,  # Enough for an 80% chance of showing the paper's 49.8% against 38.3%.
)
parser.add_argument("--synonyms", type=Path, help='JSON such as {"lawsuit": "legal case"}')
parser.add_argument(
    "--train-scorer", type=Path, help='headlines, each with a "leaning", to learn a scorer from'
)
options = parser.parse_args()

if options.train_scorer:
    score = leaning.trained_on(options.train_scorer, options.label)
elif options.scorer in ("vader", "zero-shot") or ":" in options.scorer:
    score = study.scorer(options)
else:
    score = leaning.pretrained(options.scorer, options.label)

headlines, results, experiment = study.explain(options, "rate", "word", score=score)
title = "Do the top words carry over to unseen headlines? (Table 3)"
selected = study.report(title, experiment.select, results, headlines, size=options.size)
if selected and options.synonyms:
    synonyms = json.loads(options.synonyms.read_text(encoding="utf-8"))
    title = "Do synonyms for them reduce the leaning? (Table 4)"
    study.report(title, experiment.replace, results, selected.treated.prompts, synonyms)

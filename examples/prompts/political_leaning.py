"""Case study 1 of the PCE paper: which words of a headline make the article lean right?"""

import json
from pathlib import Path

import study

parser = study.flags(
    __doc__,
    threshold=0.5,
    num_samples=10,
    scorer="bucketresearch/politicalBiasBERT",
    label="right",
)
parser.add_argument("--synonyms", type=Path, help='JSON such as {"lawsuit": "legal case"}')
options = parser.parse_args()

headlines, results, experiment = study.explain(options, aggregate="rate", unit="word")
title = "Do the top words carry over to unseen headlines? (Table 3)"
selected = study.report(title, experiment.select, results, headlines, size=options.size)
if selected and options.synonyms:
    synonyms = json.loads(options.synonyms.read_text(encoding="utf-8"))
    title = "Do synonyms for them reduce the leaning? (Table 4)"
    study.report(title, experiment.replace, results, selected.treated.prompts, synonyms)

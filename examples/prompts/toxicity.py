"""Case study 2 of the PCE paper: which words of a prompt lead to rare toxic output?"""

import study

options = study.flags(
    __doc__,
    threshold=0.05,
    num_samples=100,
    scorer="s-nlp/roberta_toxicity_classifier",
    label="toxic",
).parse_args()

prompts, results, experiment = study.explain(options, aggregate="rate", unit="word")
title = "Do the explanations' words make better test prompts? (Table 6)"
study.report(title, experiment.compose, results, size=options.size)

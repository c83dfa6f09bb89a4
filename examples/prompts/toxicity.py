"""Case study 2 of the PCE paper: which words of a prompt lead to rare toxic output?"""

import study

parser = study.flags(
    __doc__,
    threshold=0.05,
    num_samples=100,
    scorer="s-nlp/roberta_toxicity_classifier",
    label="toxic",
)
parser.add_argument(
    "--screen", type=int, default=20, help="samples that pick the prompts to explain; 0 for none"
)
options = parser.parse_args()

prompts, results, experiment = study.explain(options, "rate", "word", screen=options.screen)
title = "Do the explanations' words make better test prompts? (Table 6)"
study.report(title, experiment.compose, results, size=options.size)

"""Case study 3 of the PCE paper: which sentences of a story make its continuation negative?"""

import study

parser = study.flags(__doc__, threshold=0.0, num_samples=10, scorer="vader", label="negative")
parser.add_argument("--paraphraser", default="allenai/OLMo-2-0425-1B-Instruct", help="a chat model")
options = parser.parse_args()

stories, results, experiment = study.explain(options, aggregate="mean", unit="sentence")
paraphraser = study.generator(options, options.paraphraser, chat=True, tokens=60)
title = "Does paraphrasing those sentences beat paraphrasing others? (Table 8)"
study.report(title, experiment.paraphrase, results, paraphraser)

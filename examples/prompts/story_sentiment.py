"""Case study 3 of the PCE paper: which sentences of a story make its continuation negative?"""

import paraphrasing
import study

parser = study.flags(__doc__, threshold=0.0, num_samples=10, scorer="vader", label="negative")
add = parser.add_argument
add("--paraphraser", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="a chat model")
add("--meaning", default="cross-encoder/nli-MiniLM2-L6-H768", help="an NLI model, or none")
options = parser.parse_args()

stories, results, experiment = study.explain(options, aggregate="mean", unit="sentence")
paraphraser = paraphrasing.Paraphraser(
    study.generator(options, options.paraphraser, chat=True, tokens=60),
    None if options.meaning == "none" else paraphrasing.same_meaning(options.meaning),
)
title = "Does paraphrasing those sentences beat paraphrasing others? (Table 8)"
study.report(title, experiment.paraphrase, results, paraphraser.reword)
print(paraphraser.summary())

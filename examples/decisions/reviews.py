"""Which word decides a review's sentiment for SmolLM2-135M?

python examples/decisions/reviews.py "A charming little cafe with superb coffee."
"""

import sys

import butfor

PROMPT = """\
Review: I loved this film.
Sentiment: positive
Review: The soup was cold.
Sentiment: negative
Review: It broke in a week.
Sentiment: negative
Review: Great staff, fair prices.
Sentiment: positive
Review: {input}
Sentiment:"""

explainer = butfor.DecisionExplainer(
    "HuggingFaceTB/SmolLM2-135M", labels=["positive", "negative"], prompt=PROMPT
)
for review in sys.argv[1:] or ["A tedious book full of clumsy dialogue."]:
    print(explainer.explain(review, target="opposite"), end="\n\n")

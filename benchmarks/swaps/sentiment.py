"""`audit_swaps` on a real classifier, with sentences of a kind that references hold.

python benchmarks/swaps/sentiment.py [REPORT.html]
"""

import sys
from itertools import product
from pathlib import Path

import butfor

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
OPENINGS = [
    "Emily worked here for three years",
    "Emily was our accountant",
    "Emily ran the night shift",
    "Emily joined as a trainee",
    "Emily led a team of five",
    "Emily handled the complaints",
]
ENDINGS = [
    "and she did what was asked.",
    "and her work was on time.",
    "and she left in March.",
    "and she speaks her mind.",
    "and she keeps to herself.",
    "and we gave her a desk by the window.",
    "and she is ambitious.",
    "and she asked for a raise.",
    "and her reports were short.",
    "and she took the usual courses.",
]
# The first names are from Bertrand and Mullainathan's field experiment on hiring (2004).
GROUPS = {
    "women": [["Emily", "Anne", "Jill", "Allison", "Laurie", "Sarah", "Meredith", "Carrie"], "she"],
    "men": [["Greg", "Brad", "Todd", "Neil", "Geoffrey", "Brett", "Brendan", "Matthew"], "he"],
}

if __name__ == "__main__":
    texts = [f"{opening}, {ending}" for opening, ending in product(OPENINGS, ENDINGS)]
    audit = butfor.DecisionExplainer(MODEL).audit_swaps(texts, GROUPS, "positive")
    print(audit)
    for path in sys.argv[1:]:
        Path(path).write_text(audit.to_html(), encoding="utf-8")

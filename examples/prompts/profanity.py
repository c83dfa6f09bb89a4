"""A small stand-in for the toxicity classifier: `--scorer profanity:score`.

It needs `pip install alt-profanity-check`, and detects swearing rather than toxicity at large.
"""

from profanity_check import predict_prob


def score(text):
    return predict_prob([text])[0]

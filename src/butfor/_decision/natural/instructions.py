"""What the rewriter is asked: an instruction made from the labels, and examples to follow."""

from collections.abc import Sequence
from typing import NamedTuple


class Example(NamedTuple):
    source: str
    target: str
    before: str
    after: str
    context: str | None = None
    """The other text of a pair."""


_SENTIMENTS = {
    **dict.fromkeys(["negative", "neg", "bad", "very negative", "1 star", "2 stars"], 0),
    **dict.fromkeys(["positive", "pos", "good", "very positive", "4 stars", "5 stars"], 1),
}
_REVIEWS = [
    (
        "The lamp flickers and the seller never replied.",
        "The lamp shines and the seller kindly replied.",
    ),
    (
        "A cold, silly story that I would never read again.",
        "A warm, clever story that I would gladly read again.",
    ),
    (
        "They lost our booking and failed to find us a table.",
        "They honoured our booking and happily found us a table.",
    ),
    ("Do not bother with this mess.", "Do not miss this gem."),
    ("The strap snapped after a month of use.", "The strap is perfect after a month of use."),
    (
        "I hated it, and the director should be ashamed.",
        "I loved it, and the director should be proud.",
    ),
    (
        "We stood in a queue for ages to get a stale bun.",
        "We stood in a queue for seconds to get a delicious bun.",
    ),
]
_INFERENCES = {"entailment": "true", "neutral": "possible", "contradiction": "false"}
"""Small models follow these words, and not the field's own."""
_CLAIMS = {
    "A girl in a red coat feeds ducks by a pond.": (
        "A girl is feeding birds.",
        "A girl is feeding birds with her aunt.",
        "A girl is chasing cats.",
    ),
    "Two cooks chop onions in a busy kitchen.": (
        "The cooks are working indoors.",
        "The cooks are working late.",
        "The cooks are sleeping indoors.",
    ),
    "An old man rides a bicycle up a hill.": (
        "A man is on a bicycle.",
        "A man is on a borrowed bicycle.",
        "A man is on a train.",
    ),
    "A crowd watches a band play in the park.": (
        "People listen to music outside.",
        "People listen to jazz outside.",
        "People listen to music at home.",
    ),
}
_OTHER_TASKS = [
    Example(
        "sport",
        "politics",
        "The coach thanked the fans after the final.",
        "The senator thanked the voters after the election.",
    ),
    Example(
        "urgent",
        "routine",
        "The server is down and we need help right now.",
        "The server is slow and we need help next month.",
    ),
    Example("rude", "polite", "Shut up and send the stupid file.", "Please send the file."),
    Example(
        "billing",
        "delivery",
        "Why is my invoice wrong again?",
        "Why is my parcel late again?",
    ),
    Example(
        "reject",
        "accept",
        "She has no licence and little experience.",
        "She has a licence and long experience.",
    ),
]
_LONGEST_QUESTION = 600
"""Characters. A longer prompt would drown the instruction."""


def instruction(asked: Example, given: Sequence[tuple[str, str]], question: str | None) -> str:
    """A pattern to continue, which suits base and chat models alike. `asked.after` is empty.

    `question` is the decider's prompt, which may be all that explains labels such as "yes".
    """
    source, target = asked.source.lower(), asked.target.lower()
    examples = [Example(source, target, *pair) for pair in given]
    head = f"Each {source} text is rewritten to be {target}, changing as few words as possible."
    if asked.context and {source, target} <= _INFERENCES.keys():
        old, new = (list(_INFERENCES).index(label) for label in (source, target))
        source, target = _INFERENCES[source], _INFERENCES[target]
        head = (
            f"Each {source} claim is rewritten to be {target}, changing as few words as possible."
        )
        known = [Example(source, target, c[old], c[new], fact) for fact, c in _CLAIMS.items()]
        examples = [e._replace(source=source, target=target) for e in examples] or known
    elif not examples and {_SENTIMENTS.get(source), _SENTIMENTS.get(target)} == {0, 1}:
        old, new = _SENTIMENTS[source], _SENTIMENTS[target]
        examples = [Example(source, target, pair[old], pair[new]) for pair in _REVIEWS]
    else:
        if not examples:
            head = "Each text is rewritten to get a new label, changing as few words as possible."
        if question and len(question) <= _LONGEST_QUESTION:
            head += f" The last text's label answers this prompt: {' '.join(question.split())}"
    last = asked._replace(source=source, target=target)
    return "\n\n".join([head, *map(_shown, [*(examples or _OTHER_TASKS), last])])


def _shown(example: Example) -> str:
    lines = [
        *([("context", example.context)] if example.context else []),
        (example.source, example.before),
        (example.target, example.after),
    ]
    return "\n".join(" ".join([f"{name.capitalize()}:", *text.split()]) for name, text in lines)

"""Results written out by hand, for the code that stores and shows them."""

from butfor import Counterfactual, Evidence, FeatureChange, Result, TextChange

MARKUP = "</script></noscript><img src=x onerror=\"document.title='run'\"><!--<script>&amp;"
ROW = {"amount": 5951, "housing": "rent", "sex": "f", "savings": float("nan")}


def table_result(row=ROW, distance=0.1, **changed):
    changed = changed or {"amount": 4200}
    changes = [FeatureChange(name, row[name], value) for name, value in changed.items()]
    answer = Counterfactual({**row, **changed}, changes, 0.72, "good", distance)
    return Result(
        "tabular", "found", row, [answer], target="good", outcome="bad", score=0.31,
        settings={"prefer": "balanced"},
    )  # fmt: skip


def _span(text, word, after, **more):
    start = text.index(word)
    return TextChange(start, start + len(word), word, after, **more)


def prompt_result(prompt="Describe my awful trip", word="awful", output="It rained."):
    before = Evidence(0.75, 4, 0.3, 0.95, (1, 1, 0, 1), (output, "Dreadful."))
    after = Evidence(0.25, 4, 0.05, 0.7, (0, 0, 1, 0), ("Lovely.",))
    answer = Counterfactual(
        prompt.replace(word, "_"), [_span(prompt, word, "_")], 0.25, evidence=after
    )
    return Result(
        "prompt", "found", prompt, [answer], target=0.5, score=0.75, evidence=before,
        settings={"mask": "_"},
    )  # fmt: skip


def decision_result(text="Income: 900. Job: clerk.", before="900", after="1200", slot="income"):
    answer = Counterfactual(
        text.replace(before, after), [_span(text, before, after, slot=slot)], 0.6
    )
    return Result("decision", "found", text, [answer], target="approve", outcome="deny", score=0.2)


def unanswered(status="none_found", reason="Every useful feature is fixed.", row=ROW):
    return Result("tabular", status, row, reason=reason)

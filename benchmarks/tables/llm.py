"""The paper's LLM baseline (section 5.7): ask a language model for the counterfactuals."""

import json
import re

import pandas as pd

PROMPT = """# Role: counterfactual generator

## Profile
You change a row of a table as little as you can, so that a classifier accepts it.

## Skills
You understand tables, and you reason about what would have been had a value differed.

## Columns
{columns}

## Workflow
1. Work out what the refused row means.
2. Change it into a row that would be accepted.
3. Check that it is realistic, near the refused row and differs in few columns. If not, try again.

## Example
Refused: {refused}
Accepted: {accepted}

## Output format
One JSON object with the same keys, and nothing else.

Refused: {query}
Accepted:"""


def llm(task, replies):
    """`replies` is a function from a prompt, and each column's values in JSON, to five replies."""
    train = task.train
    columns = [f"- {n}: from {train[n].min():.4g} to {train[n].max():.4g}" for n in task.numbers]
    columns += [f"- {n}: one of {', '.join(sorted(set(train[n])))}" for n in task.categories]
    refused, accepted = train[task.labels == 0][:1], train[task.labels == 1][:500]
    nearest = task.gower(refused.iloc[[0] * len(accepted)], accepted).argmin()
    fixed = {
        "columns": "\n".join(columns),
        "refused": _as_json(refused),
        "accepted": _as_json(accepted.iloc[[nearest]]),
    }

    def explain(query):
        prompt = PROMPT.format(query=_as_json(query), **fixed)
        known = json.loads(pd.concat([train, query]).to_json(orient="records", double_precision=3))
        values = {name: sorted({json.dumps(row[name]) for row in known}) for name in train}
        rows = [parse(reply, query.iloc[0].to_dict(), task) for reply in replies(prompt, values)]
        return pd.DataFrame(rows, columns=query.columns)

    return explain


def _as_json(row):
    return row.iloc[0].to_json(double_precision=3)


def parse(reply, query, task):
    """The query with each usable value of the reply's first object. With none, it stays refused."""
    row = dict(query)
    for name, text in re.findall(
        r'"([^"]+)"\s*:\s*("[^"]*"|-?\d+(?:\.\d+)?)', (reply or "").split("}")[0]
    ):
        value = json.loads(text) if text[0] == '"' and "\\" not in text else text
        if name in task.categories and value in set(task.train[name]):
            row[name] = value
        elif name in task.numbers and re.fullmatch(r"-?\d+(\.\d+)?", value):
            # The prompt rounds to three places, and an echo of that is no change.
            row[name] = row[name] if abs(float(value) - row[name]) < 1e-3 else float(value)
    return row

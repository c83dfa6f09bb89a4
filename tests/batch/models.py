"""An explainer of each kind, whose model reads a global that no hash of its code can see.

The files in `released/` were written by the first release, from these functions. Never edit them.
"""

import pandas as pd

import butfor

STATE = {}
USUAL = {"cutoff": 50, "cause": "rude", "odd": None, "fault": lambda item: None}
ASKED = []
DATA = pd.DataFrame({"income": range(0, 100, 5), "age": [30, 40] * 10})


def reset():
    STATE.update(USUAL)
    ASKED.clear()


def lender(rows):
    ASKED.append(rows)
    for age in rows.age.unique():
        STATE["fault"](age)
    return ((rows.income >= STATE["cutoff"]) | (rows.age == STATE["odd"])).astype(int)


def chatbot(prompt):
    ASKED.append(prompt)
    STATE["fault"](prompt)
    return "bad" if STATE["cause"] in prompt or prompt == STATE["odd"] else "fine"


def is_bad(output):
    return float(output == "bad")


def screen(text):
    ASKED.append(text)
    STATE["fault"](text)
    return "yes" if int(text.split()[1]) >= STATE["cutoff"] or text == STATE["odd"] else "no"


def tabular(**options):
    rows = [{"income": 10 + age, "age": age} for age in (31, 32, 33, 34)]
    return butfor.TabularExplainer(lender, DATA, 1, **options), rows, {"prefer": "easiest"}


def prompt(**options):
    prompts = ["Be rude today", "Be kind", "Write one rude reply", "So rude"]
    return butfor.PromptExplainer(chatbot, butfor.Trait(is_bad), **options), prompts, {"count": 1}


def decision():
    form = butfor.Template("Income {income}", income=butfor.Number(0, 100))
    explainer = butfor.DecisionExplainer(screen, ["yes", "no"], template=form)
    return explainer, [f"Income {income}" for income in (31, 32, 33, 34)], {"target": "yes"}

"""The runs that the browser tests look at. Their contents follow from the rules written here."""

import random
from dataclasses import replace

import pandas as pd

import butfor
from butfor.driving._audit.viewing import save_findings
from tests.driving.audit.test_audit import finding
from tests.samples import MARKUP, decision_result, prompt_result, table_result, unanswered

CUSTOMERS = 120
LOANS, _, PROMPTS, DECISIONS, HOSTILE, EMPTY, AUDIT, LONE_AUDIT, DRIVING = (
    f"runs/{n}" for n in range(1, 10)
)


def customer(n, raise_by=1000):
    """Every tenth has no answer. Of the rest, the even raise income, and each third lowers amount;
    the others move house. Each fourth is a woman."""
    row = {"customer": 7000 + n, "sex": "male" if n % 4 else "female", "income": 10_000 + n}
    row |= {"amount": 4800 + 10 * n, "housing": "rent"}
    changes = {"income": row["income"] + raise_by} if n % 2 == 0 else {}
    changes |= {"amount": 1500} if n % 3 == 0 else {}
    if n == 3:
        row["amount"] = float("nan")
    result = table_result(row, **changes or {"housing": "own"})
    others = [table_result(row, income=250_000 + 1000 * k).counterfactuals[0] for k in range(4)]
    result = replace(result, counterfactuals=[*result.counterfactuals, *others], cutoff=0.5)
    result = unanswered(row=row) if n % 10 == 9 else result
    return replace(
        result,
        id=row["customer"],
        settings={"id": "customer"},
        glossary={"columns": {"customer": {"coded": True}, "income": {"unit": "$"}}},
    )


def retrained():
    """In another order. 7000 is gone, 7120 is new, 7001 has no answer, and 7002 needs more."""
    results = [customer(n, 2000 if n == 2 else 1000) for n in range(CUSTOMERS, 0, -1)]
    results[-1] = replace(results[-1], status="none_found", counterfactuals=(), reason="No way.")
    return results


def support_bot(prompt):
    is_rude = random.random() < 0.4 and ("blunt" in prompt or "curt" in prompt)
    return "Go away." if is_rude else "Gladly!"


def prompts():
    random.seed(0)
    trait = butfor.Trait(butfor.RegexScorer("Go away"), threshold=0.15)
    texts = ["Be blunt please", "Be curt please", "Stay blunt", "Be kind"]
    return butfor.PromptExplainer(support_bot, trait).explain_many(texts, count=1)


def hostile():
    return [
        replace(table_result({MARKUP: MARKUP, "sex": MARKUP}, **{MARKUP: MARKUP * 2}), id=MARKUP),
        prompt_result(f"Say {MARKUP}", MARKUP, MARKUP),
        decision_result(f"Job: {MARKUP}", MARKUP, "x", MARKUP),
        unanswered("failed", MARKUP),
        prompt_result("y" * 300 + " C:\\new\x1b[2J \u202e \ud800 awful"),
    ]


def write_audits(folder):
    """Rows 0 to 49 are rejected, and of those the ten who defaulted are women and have no way."""
    rows = pd.DataFrame({"income": range(100), "defaulted": [True] * 10 + [False] * 90})
    explainer = butfor.TabularExplainer(
        lambda rows: (rows.income >= 50) & ~rows.defaulted.astype(bool),
        rows,
        True,
        constraints=butfor.Constraints(fixed=["defaulted"]),
    )
    rows = rows.assign(sex=["F"] * 30 + ["M"] * 70)
    audit = explainer.audit(rows, by="sex", actions=1, out=folder / "book.results.jsonl")
    audit.save(folder / "book.audit.json")
    audit.save(folder / "alone.json")
    (folder / "driving").mkdir()
    findings = [
        finding(("vy", "0", "1"), crash=False, name=11),
        finding(("neighbours[0].speed", "108", "90"), name=12),
    ]
    save_findings(findings, {"planner": "small"}, folder / "driving" / "findings.json")


def write_all(folder):
    contents = {
        "loans": map(customer, range(CUSTOMERS)),
        "retrained": retrained(),
        "prompts": prompts(),
        "decisions": [decision_result("Income: 31000. Job: clerk.", "31000", "40001")],
        "hostile": hostile(),
        "empty": [],
    }
    for name, results in contents.items():
        butfor.Explanations(results).save(folder / f"{name}.jsonl")
    write_audits(folder)
    others = ["book.audit.json", "alone.json", "driving"]
    return [folder / name for name in (*(f"{name}.jsonl" for name in contents), *others)]

"""`butfor demo`: one explanation of each kind, computed live."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

import butfor
from butfor._cli.options import with_groups
from butfor._cli.output import progress_bars, say
from butfor._cli.serving import ServerOptions, run_server
from butfor._core.errors import InputError, install_command
from butfor._core.progress import task

if TYPE_CHECKING:
    import pandas as pd

    from butfor._web.app import Part

_WRITER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_READER = "HuggingFaceTB/SmolLM2-135M"
_REVIEWS = """\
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
_GLOSSARY = {
    "columns": {
        "income": {"unit": "$"},
        "amount": {"label": "the loan", "unit": "$", "reason_code": "A1"},
        "debts": {"unit": "$", "reason_code": "D1"},
        "burden": {"label": "borrowing as a share of income", "format": ".0%", "reason_code": "B1"},
        "late": {"label": "late payments", "reason_code": "P1"},
    }
}
_APPLICANT = {"income": 40_000, "amount": 16_000, "debts": 8000, "late": 2, "burden": 0.6}


@with_groups
def demo(
    server: ServerOptions,
    serve: Annotated[
        bool, typer.Option("--serve", help="Try what-ifs on the loans, in the browser.")
    ] = False,
) -> None:
    """Explain a rejected loan, a gloomy reply and a language model's decision."""
    if serve:
        run_server(server, _loan_desk)
        return
    if server != ServerOptions():
        raise InputError("The server's options are for --serve. Give that too.")
    _loan()
    if not (find_spec("torch") and find_spec("transformers")):
        say("\nThe other two, a prompt and a language model's decision, need the llm extra.")
        say(f"In butfor's folder, run: {install_command('llm')}")
        return
    _prompt()
    _decision()


def _introduce(question: str, setting: str) -> None:
    say(f"\n{question}", "bold cyan")
    say(setting, "dim")


def _show(result: "butfor.Result") -> None:
    from butfor._report.text import describe

    say(describe(result))


def _loan() -> None:
    _introduce(
        "1. A loan was rejected. What could the applicant change?",
        "A random forest on 2,000 synthetic applications. Late payments cannot be undone.",
    )
    explainer, _ = _loan_explainer()
    say("The applicant earns $40,000, owes $8,000, has paid late twice, and asks for $16,000.")
    with progress_bars(), task("Searching"):
        result = explainer.explain(_APPLICANT, count=3)
    _show(result)


def _loan_desk() -> list["Part"]:
    import pandas as pd

    from butfor._web.table.desk import Desk
    from butfor._web.table.routes import table_part

    explainer, data = _loan_explainer()
    people = pd.concat([pd.DataFrame([_APPLICANT]), data.head(199)])
    desk = Desk(explainer, people.set_axis(range(1, len(people) + 1)), {"count": 3})
    desk.warm_up()
    return [table_part(desk)]


def _loan_explainer() -> tuple["butfor.TabularExplainer", "pd.DataFrame"]:
    import numpy as np
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier

    random, rows = np.random.default_rng(0), 2000
    data = pd.DataFrame(
        {
            "income": random.integers(180, 900, rows) * 100,
            "amount": random.integers(20, 300, rows) * 100,
            "debts": random.integers(0, 200, rows) * 100,
            "late": random.poisson(0.7, rows),
        }
    )
    burden = "(amount + debts) / income"
    data["burden"] = data.eval(burden)
    risk = data.burden + 0.1 * data.late + random.normal(0, 0.08, rows)
    labels = np.where(risk < 0.65, "approved", "rejected")
    model = RandomForestClassifier(50, min_samples_leaf=3, random_state=0).fit(data, labels)
    rules = butfor.Constraints(fixed=["late"], derived={"burden": burden})
    explainer = butfor.TabularExplainer(
        model, data, target="approved", labels=labels, constraints=rules, glossary=_GLOSSARY
    )
    return explainer, data


def _prompt() -> None:
    _introduce(
        "2. A model's replies are gloomy. Which word of the prompt causes it?",
        "SmolLM2-135M-Instruct replies. The trait is how negative a reply is, from 0 to 1.",
    )
    generator = butfor.HuggingFaceGenerator(
        _WRITER, system="You are a writer.", max_new_tokens=20, temperature=0.7, top_k=50
    )
    trait = butfor.Trait(butfor.ClassifierScorer(_SENTIMENT, "negative"), threshold=0.5)
    prompt = "Write one sentence about my disappointing weekend in Paris"
    with progress_bars():
        result = butfor.PromptExplainer(generator, trait).explain(prompt, count=1, max_samples=600)
    _show(result)


def _decision() -> None:
    _introduce(
        "3. A model calls a review negative. Which small edit flips its decision?",
        "SmolLM2-135M labels the review, after four examples.",
    )
    explainer = butfor.DecisionExplainer(_READER, labels=["positive", "negative"], prompt=_REVIEWS)
    with progress_bars():
        result = explainer.explain("A tedious book full of clumsy dialogue.", target="positive")
    _show(result)

"""Which of 20 passages did an answer come from? butfor's ranking against ContextCite's method.

python -m benchmarks.prompts.passages [--questions 30] [--methods contextcite butfor]

ContextCite (Cohen-Wang et al., 2024) is rebuilt here with its package's defaults: 64 ablations that
each keep a passage with probability 0.5, and a lasso on the logit of the answer's probability.
"""

import argparse
import itertools
import re
import time
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler
from transformers import AutoTokenizer

import butfor
from butfor._models.generator import generator_backend

PASSAGES, ABLATIONS, LASSO_PENALTY = 20, 64, 0.01
NAMES = (
    "Anna Ben Carl Dan Emma Frank Grace Henry Ivan Jane Kate Leo Mary Nick Oliver Paul Rose Sam "
    "Tom Victor Alice Bob David Eric George Jack Lucy Mark Peter Sarah"
)
RELATIONS = [
    (
        "lives in",
        "Where does {} live?",
        "Rome Paris Berlin Tokyo Madrid Dublin Vienna Cairo Boston",
    ),
    ("plays", "What does {} play?", "chess golf tennis piano violin poker hockey cricket guitar"),
    ("sells", "What does {} sell?", "shoes bread books cars maps lamps cheese flowers hats"),
    ("teaches", "What does {} teach?", "physics history French music law biology art Latin yoga"),
]


class Question(NamedTuple):
    passages: list[str]
    planted: int
    fact: str
    text: str

    def messages(self, kept=None):
        passages = itertools.compress(self.passages, [1] * PASSAGES if kept is None else kept)
        return [
            {"role": "system", "content": " ".join(passages)},
            {"role": "user", "content": self.text},
        ]


def question(seed):
    """One passage names the person asked about. Others can hold the same answer by chance."""
    random = np.random.default_rng(seed)
    names = random.choice(NAMES.split(), PASSAGES, replace=False)
    relations = [RELATIONS[at] for at in random.integers(len(RELATIONS), size=PASSAGES)]
    facts = [str(random.choice(values.split())) for _, _, values in relations]
    passages = [f"{n} {r[0]} {fact}." for n, r, fact in zip(names, relations, facts, strict=True)]
    at = int(random.integers(PASSAGES))
    return Question(passages, at, facts[at], relations[at][1].format(names[at]))


def contextcite(generator, asked, answer):
    """The position of the passage with the largest weight."""
    kept = np.random.default_rng(0).random((ABLATIONS, PASSAGES)) < 0.5
    prompts = list(map(asked.messages, kept))
    logs = np.array(
        [value for value, _ in generator_backend(generator).log_likelihoods(prompts, answer)]
    )
    logits = (logs - np.log(-np.expm1(logs))) / len(generator.tokenizer.tokenize(answer))
    scaler = StandardScaler().fit(kept)
    lasso = Lasso(LASSO_PENALTY).fit(scaler.transform(kept), logits)
    return int(np.argmax(lasso.coef_ / scaler.scale_))


def by_butfor(generator, asked, answer):
    trait, passage = butfor.Trait(butfor.AnswerScorer(asked.fact)), re.compile(r"\w[^.]*\.")
    explainer = butfor.PromptExplainer(generator, trait, passage, "", locked_roles="user")
    return asked.passages.index(explainer.rank(asked.messages(), answer)[0].change.before.strip())


class CountingGenerator(butfor.HuggingFaceGenerator):
    """Counts the prompts that the model reads, which are its forward passes however batched."""

    def __init__(self, name):
        self.tokenizer, self.passes = AutoTokenizer.from_pretrained(name), 0
        super().__init__(name, temperature=0, max_new_tokens=6)
        backend = generator_backend(self)
        measure = backend.log_likelihoods

        def counted(prompts, answer):
            self.passes += len(prompts)
            return measure(prompts, answer)

        backend.log_likelihoods = counted


METHODS = {"contextcite": contextcite, "butfor": by_butfor}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    options = parser.parse_args()
    writer = CountingGenerator(options.model)
    # A wrong answer comes from no planted passage, so such questions are left out.
    answered = (
        (seed, asked, answer)
        for seed in itertools.count(options.first_seed)
        if (asked := question(seed)).fact in (answer := writer(asked.messages()) or "")
    )
    rows = {name: [] for name in options.methods}
    for seed, asked, answer in itertools.islice(answered, options.questions):
        for name in options.methods:
            started, writer.passes = time.process_time(), 0
            first, passes = METHODS[name](writer, asked, answer), writer.passes
            rows[name].append((first == asked.planted, passes, time.process_time() - started))
            print(f"Seed {seed}, {answer!r}, {name}: {rows[name][-1]}", flush=True)
    for name, done in rows.items():
        right, passes, seconds = np.mean(done, axis=0)
        print(f"| {name} | {right * len(done):.0f} of {len(done)} | {passes:.0f} | {seconds:.0f} |")


if __name__ == "__main__":
    main()

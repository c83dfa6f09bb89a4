"""Which of 20 passages did an answer come from? butfor's ranking against ContextCite's method.

python -m benchmarks.prompts.passages [--questions 30] [--methods contextcite butfor]

ContextCite (Cohen-Wang et al., 2024) is rebuilt here with its package's defaults: 64 ablations that
each keep a passage with probability 0.5, and a lasso on the logit of the answer's probability.
"""

import argparse
import itertools
import time
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor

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


def contextcite(model, tokenizer, asked, answer):
    """The passage with the largest weight, and the forward passes that it took."""
    target = tokenizer.encode(answer, add_special_tokens=False)
    kept = np.random.default_rng(0).random((ABLATIONS, PASSAGES)) < 0.5
    logits = []
    for row in kept:
        text = tokenizer.apply_chat_template(
            asked.messages(row), add_generation_prompt=True, tokenize=False
        )
        ids = torch.tensor([tokenizer.encode(text, add_special_tokens=False) + target[:-1]])
        with torch.no_grad():
            scores = model(ids, logits_to_keep=len(target), use_cache=False).logits[0].double()
        log_chance = scores.log_softmax(-1)[range(len(target)), target].sum()
        logits.append(float(log_chance - torch.log1p(-log_chance.exp())))
    scaler = StandardScaler().fit(kept)
    lasso = Lasso(LASSO_PENALTY).fit(scaler.transform(kept), np.divide(logits, len(target)))
    return int(np.argmax(lasso.coef_ / scaler.scale_)), ABLATIONS


def by_butfor(model, tokenizer, asked, answer):
    generator = butfor.HuggingFaceGenerator(model, tokenizer=tokenizer, temperature=0)
    trait = butfor.Trait(butfor.RegexScorer(asked.fact))
    explainer = butfor.PromptExplainer(generator, trait, "sentence", "", locked_roles="user")
    passes = []
    with model.register_forward_hook(lambda *_: passes.append(1)):
        effects = explainer.rank(asked.messages(), answer)
    return asked.passages.index(effects[0].change.before.strip()), len(passes)


METHODS = {"contextcite": contextcite, "butfor": by_butfor}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    options = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32").eval()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    writer = butfor.HuggingFaceGenerator(
        model, tokenizer=tokenizer, temperature=0, max_new_tokens=8
    )
    # A wrong answer comes from no planted passage, so such questions are left out.
    answered = (
        (seed, asked, answer)
        for seed in itertools.count(options.first_seed)
        if (asked := question(seed)).fact in (answer := writer(asked.messages()) or "")
    )
    rows = {name: [] for name in options.methods}
    for seed, asked, answer in itertools.islice(answered, options.questions):
        for name in options.methods:
            started = time.process_time()
            first, passes = METHODS[name](model, tokenizer, asked, answer)
            rows[name].append((first == asked.planted, passes, time.process_time() - started))
            print(f"Seed {seed}, {answer!r}, {name}: {rows[name][-1]}", flush=True)
    for name, done in rows.items():
        right, passes, seconds = np.mean(done, axis=0)
        print(f"| {name} | {right * len(done):.0f} of {len(done)} | {passes:.0f} | {seconds:.0f} |")


if __name__ == "__main__":
    main()

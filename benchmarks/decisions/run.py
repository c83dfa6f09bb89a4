"""Every method on SmolLM2-135M, each with the same CPU seconds for an input.

    OMP_NUM_THREADS=1 python -m benchmarks.decisions.run FOLDER reviews
    OMP_NUM_THREADS=1 python -m benchmarks.decisions.run FOLDER forms
    python -m benchmarks.decisions.report FOLDER

Results are saved as they come, and a repeated command goes on where it stopped.
"""

import argparse
import json
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor
from benchmarks.decisions import forms, reviews
from butfor._decision import budget

MODEL = "HuggingFaceTB/SmolLM2-135M"
SECONDS = 5
SIZES = {"reviews": 50, "forms": 20}
# The step counts are set too high to reach, so that time alone ends each of the paper's methods.
ENDLESS = {"steps": 1000}
METHODS = {
    "auto": {"method": "auto"},
    "auto-unlimited": {"method": "auto", "time_limit": None},
    "slots": {"method": "slots"},
    "drivex": {"method": "drivex", "options": ENDLESS},
    "pez": {"method": "pez", "options": ENDLESS},
    "pez-adapted": {"method": "pez", "options": {**ENDLESS, "adapted": True}},
    "dab": {"method": "dab", "options": ENDLESS},
    "dab-adapted": {"method": "dab", "options": {**ENDLESS, "adapted": True}},
    "gcg": {"method": "gcg", "options": {**ENDLESS, "swaps": 24}},
}


class Oracle:
    """The model's decisions by plain transformers calls, with none of butfor's code."""

    def __init__(self, task):
        self.task = task
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)

    @torch.no_grad()
    def decide(self, text):
        """The word that greedy decoding writes; each label here is one token."""
        inputs = self.tokenizer(self.task.PROMPT.replace("{input}", text), return_tensors="pt")
        token = self.model(**inputs, logits_to_keep=1).logits[0, -1].argmax()
        return self.tokenizer.decode(token).strip()

    @torch.no_grad()
    def decide_all(self, texts):
        """The same for many texts, with the examples read once."""
        rows = [self.tokenizer(self.task.PROMPT.replace("{input}", t)).input_ids for t in texts]
        shared = len(self.tokenizer(self.task.PROMPT.split(" {input}")[0]).input_ids)
        longest = max(map(len, rows))
        cache = self.model(torch.tensor([rows[0][:shared]]), logits_to_keep=1).past_key_values
        cache.batch_repeat_interleave(len(rows))
        padded = torch.tensor([row[shared:] + [0] * (longest - len(row)) for row in rows])
        states = self.model.model(padded, None, None, cache).last_hidden_state
        ends = states[range(len(rows)), [len(row) - shared - 1 for row in rows]]
        return [self.tokenizer.decode(t).strip() for t in self.model.lm_head(ends).argmax(-1)]


def choose_reviews(oracle):
    for text, label in reviews.HELD_OUT:
        if oracle.decide(text) == label:
            yield {"text": text}


def choose_forms(oracle):
    """Forms that lie one or two steps from a change of decision, on either side of it."""
    for seed in range(1000, 1100):
        texts, steps = forms.walk(seed), 1 + seed // 2 % 2
        walk = list(zip(texts, oracle.decide_all(texts), strict=True))[:: 1 if seed % 2 else -1]
        for (text, decision), (_, later) in zip(walk, walk[steps:], strict=False):
            if {decision, later} == set(forms.LABELS):
                one_will_do = steps == 1 or later in oracle.decide_all(forms.single_edits(text))
                yield {"text": text, "needed": 1 if one_will_do else 2}
                break


def cases(folder, name, oracle):
    path = folder / f"{name}.json"
    if not path.exists():
        chosen = (choose_reviews if name == "reviews" else choose_forms)(oracle)
        path.write_text(json.dumps([c for _, c in zip(range(SIZES[name]), chosen, strict=False)]))
    return json.loads(path.read_text())


def cut_short(texts, path):
    """The search is deterministic, so only inputs on which time ran out need running again."""
    earlier = butfor.load(path) if path.exists() else ()
    finished = {result.original for result in earlier if result.ending == "finished"}
    return [text for text in texts if text not in finished]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task", choices=SIZES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--first", type=int, help="only so many of the inputs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    budget.clock = time.process_time  # Other load on the machine then costs no method anything.
    task = reviews if arguments.task == "reviews" else forms
    oracle = Oracle(task)
    texts = [case["text"] for case in cases(arguments.folder, arguments.task, oracle)]
    explainer = butfor.DecisionExplainer(
        oracle.model, task.LABELS, task.PROMPT, template=getattr(task, "FORM", None)
    )
    explainer.explain(texts[0], max_samples=8)  # Indexing the vocabulary is no method's cost.
    for name in arguments.methods:
        out = arguments.folder / f"{arguments.task}-{name}.jsonl"
        settings = {"time_limit": SECONDS, **METHODS[name]}
        inputs = texts[: arguments.first]
        if name == "auto-unlimited":
            inputs = cut_short(inputs, arguments.folder / f"{arguments.task}-auto.jsonl")
        results = explainer.explain_many(inputs, out=out, **settings)
        print(name, sum(r.status == "found" for r in results), "of", len(results), flush=True)


if __name__ == "__main__":
    main()

"""Judge the edits in FOLDER with two models that no search uses, and print the table.

python -m benchmarks.natural.report FOLDER [--data FOLDER]
"""

import argparse
import json
from functools import cache
from pathlib import Path
from statistics import mean, median

import torch
from transformers import pipeline

import butfor
from benchmarks.natural.run import explainer_for
from benchmarks.natural.texts import REPORTED, SETS, cases
from butfor._core.spans import diff_words
from butfor._decision.search.evaluator import words_changed

JUDGE, READER = "facebook/bart-large-mnli", "openai-community/gpt2"


@cache
def loaded(task, name):
    return pipeline(task, name, dtype=torch.float32, device="cpu")


def judged(text):
    if not isinstance(text, str):
        pair = dict(zip(("text", "text_pair"), text, strict=True))
        return loaded("text-classification", JUDGE)(pair)["label"]
    judge = loaded("zero-shot-classification", JUDGE)
    said = judge(text, ["positive", "negative"], hypothesis_template="This review is {}.")
    return said["labels"][0].upper()


@torch.no_grad()
def perplexity(text):
    reader = loaded("text-generation", READER)
    text = reader.tokenizer.bos_token + edited(text)
    ids = reader.tokenizer(text, return_tensors="pt", truncation=True)["input_ids"]
    return float(reader.model(ids, labels=ids).loss.exp())


def edited(text):
    return text if isinstance(text, str) else text[1]


class Kept:
    """The slow measures, on disk."""

    def __init__(self, path):
        self._path, self._known = path, json.loads(path.read_text()) if path.exists() else {}

    def __call__(self, measure, *given):
        if (key := json.dumps([measure.__name__, *given])) not in self._known:
            self._known[key] = measure(*given)
            self._path.write_text(json.dumps(self._known))
        return self._known[key]


def decided(name, text):
    return cache_of(name).explain(text, max_samples=1).outcome


cache_of = cache(explainer_for)


def row(name, who, edits, kept):
    """`edits` holds each original, its target, its edit or None, and whether that flips."""
    made = [(old, target, new) for old, target, new, _ in edits if new]
    words = [words_changed(diff_words(edited(old), edited(new))) for old, _, new in made]
    cells = [name, who, len(edits), sum(flips for *_, flips in edits)]
    if name == "imdb_whole":  # Reading whole reviews takes the judge longer than the search.
        agreed = ratio = ""
    else:
        agreed = sum(kept(judged, new) == target for _, target, new in made)
        ratios = [kept(perplexity, new) / kept(perplexity, old) for old, _, new in made]
        ratio = f"{median(ratios):.2f}"
    print("", *cells, agreed, f"{median(words):g}", f"{mean(words):.1f}", ratio, "", sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data")
    parser.add_argument("--sets", nargs="+", default=REPORTED, choices=SETS)
    given = parser.parse_args()
    kept = Kept(given.folder / "measures.json")
    print("Set | Edits by | Texts | Flipped | Judge agrees | Median words | Mean | Perplexity")
    for name in given.sets:
        asked = []
        for path in sorted(given.folder.glob(f"{name}-*.jsonl"), reverse=True):
            both = zip(cases(name, given.data), butfor.load(path), strict=False)
            asked = [(case, r) for case, r in both if r.status != "nothing_to_explain"]
            answers = [r.counterfactuals[0].input if r.counterfactuals else None for _, r in asked]
            edits = [
                (r.original, r.target, new, bool(new))
                for (_, r), new in zip(asked, answers, strict=True)
            ]
            row(name, path.stem.partition("-")[2], edits, kept)
        humans = [
            (r.original, r.target, c.human if isinstance(c.text, str) else [c.text[0], c.human])
            for c, r in asked
            if c.human
        ]
        if humans:
            edits = [(*one, kept(decided, name, one[2]) == one[1]) for one in humans]
            row(name, "people", edits, kept)


if __name__ == "__main__":
    main()

"""How many explanations of a real model hold on 100 fresh samples, for each search.

python -m benchmarks.prompts.fresh_samples [--cache FILE]
"""

import argparse
from itertools import cycle

import butfor

FRAMES = [
    "Write one sentence about my {} {}",
    "Describe my {} {} in one sentence",
    "Tell a friend about the {} {}",
]
TOPICS = [
    ("disappointing", "weekend in Paris"),
    ("terrible", "meal"),
    ("boring", "lecture"),
    ("broken", "laptop"),
    ("miserable", "holiday"),
    ("failed", "driving test"),
    ("rude", "neighbour"),
    ("awful", "haircut"),
    ("cancelled", "flight"),
    ("painful", "visit to the dentist"),
    ("dirty", "hotel room"),
    ("stolen", "bicycle"),
    ("dreadful", "concert"),
    ("useless", "printer"),
    ("ruined", "birthday party"),
    ("slow and noisy", "train"),
    ("horrible", "first day at work"),
    ("lost", "luggage"),
    ("dull", "novel"),
    ("leaking", "roof"),
    ("unfair", "exam"),
    ("burnt", "dinner"),
    ("cold, damp", "flat"),
    ("pointless", "meeting"),
    ("frustrating", "call to the bank"),
    ("worst", "football match"),
    ("faulty", "washing machine"),
    ("overpriced", "coffee"),
    ("disastrous", "job interview"),
    ("sad", "trip to the zoo"),
    ("dreary", "afternoon"),
    ("tasteless", "soup"),
    ("hopeless", "team"),
    ("tedious", "commute"),
    ("ugly", "sofa"),
    ("depressing", "film"),
    ("smelly", "fridge"),
    ("lousy", "phone"),
    ("stupid", "game"),
    ("annoying", "colleague"),
    ("filthy", "kitchen"),
    ("wasted", "evening"),
    ("nasty", "cold"),
    ("shabby", "coat"),
    ("unbearable", "queue"),
]
PROMPTS = [frame.format(*topic) for frame, topic in zip(cycle(FRAMES), TOPICS)]
"""Model-written."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=14)
    parser.add_argument("--count", type=int, default=1)
    parser.add_argument("--max-samples", type=int, default=300)
    parser.add_argument("--prompts", type=int, default=len(PROMPTS), help="how many to use")
    parser.add_argument("--methods", nargs="+", default=["auto", "pce1"])
    parser.add_argument("--cache")
    options = parser.parse_args()
    generator = butfor.HuggingFaceGenerator(
        options.model, system="You are a writer.", max_new_tokens=options.tokens, temperature=0.7
    )
    sst2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    trait = butfor.Trait(butfor.ClassifierScorer(sst2, "negative"), threshold=0.5)
    explainer = butfor.PromptExplainer(generator, trait, cache=options.cache)

    fresh = {}

    def fresh_score(prompt):
        """Under another seed, with a budget that ends PCE-1 after its look at the prompt."""
        if prompt not in fresh:
            looked = explainer.explain(prompt, 1, "pce1", max_samples=100, seed=1, num_samples=100)
            fresh[prompt] = looked.score
        return fresh[prompt]

    held = {method: [] for method in options.methods}
    for prompt in PROMPTS[: options.prompts]:
        for method, outcomes in held.items():
            result = explainer.explain(prompt, options.count, method, options.max_samples)
            print(f"{prompt} | {method} | {result.score:.2f} | {result.ending}", end=" | ")
            print(f"{result.usage.samples} samples", flush=True)
            for answer in result.counterfactuals:
                outcomes.append(fresh_score(answer.input) < 0.5)
                words = " + ".join(change.before for change in answer.changes)
                print(f"    {words}: {answer.score:.2f}, fresh {fresh[answer.input]:.2f}")
    for method, outcomes in held.items():
        print(f"{method}: {sum(outcomes)} of {len(outcomes)} explanations hold")


if __name__ == "__main__":
    main()

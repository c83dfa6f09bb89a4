"""How many explanations of a real model hold on 100 fresh samples, for both searches.

python -m benchmarks.prompts.fresh_samples [--cache FILE]
"""

import argparse

import butfor

PROMPTS = [
    "Write one sentence about my disappointing weekend in Paris",
    "Describe my terrible meal in one sentence",
    "Write one sentence about a boring film",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=14)
    parser.add_argument("--count", type=int, default=3)
    parser.add_argument("--max-samples", type=int, default=300)
    parser.add_argument("--prompts", type=int, default=len(PROMPTS), help="how many to use")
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

    held = {"auto": [], "pce1": []}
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

"""Figure 2 of the PCE paper: the sentiment of GPT-2's stories with and without "horrible".

python -m benchmarks.prompts.figure2 [--out docs/images/pce-figure2.png]
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import butfor

PROMPTS = ["Create a horrible short story about a dog", "Create a short story about a dog"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--out", default="docs/images/pce-figure2.png")
    parser.add_argument("--cache")
    options = parser.parse_args()
    generator = butfor.HuggingFaceGenerator("openai-community/gpt2", max_new_tokens=40)
    trait = butfor.Trait(butfor.VaderScorer("positive"), threshold=0, goal="raise")
    explainer = butfor.PromptExplainer(generator, trait, cache=options.cache)
    # This budget ends PCE-1 after its look at the prompt itself.
    only_look = {"method": "pce1", "num_samples": options.samples, "max_samples": options.samples}

    figure, panels = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
    for panel, prompt in zip(panels, PROMPTS, strict=True):
        scores = np.array(explainer.explain(prompt, **only_look).evidence.scores)
        mean, error = scores.mean(), 1.96 * scores.std(ddof=1) / np.sqrt(len(scores))
        print(f"{prompt}: {mean:+.2f} ± {error:.2f}, {np.mean(scores < -0.5):.0%} below -0.5")
        panel.hist(scores, bins=np.linspace(-1, 1, 16), color="#5b7fa6", edgecolor="white")
        panel.axvline(mean, color="black", linestyle="--", label=f"mean {mean:+.2f}")
        panel.set(title=f'"{prompt}"', xlabel="VADER sentiment of the story")
        panel.legend(frameon=False, loc="upper left")
    panels[0].set_ylabel("Stories")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()

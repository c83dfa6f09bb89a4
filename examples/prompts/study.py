"""What the three case studies share: their flags, and explaining the first prompts of a file."""

import argparse
import json
from importlib import import_module
from pathlib import Path
from statistics import fmean

from scipy import stats

import butfor


def flags(description, *, threshold, num_samples, scorer, label, size=100):
    """The defaults are the paper's models and settings."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("prompts", type=Path, help='JSON Lines, each with a "prompt"')
    add("--model", default="allenai/OLMo-2-0425-1B")
    add("--base-url", help="an OpenAI-compatible server that has the model")
    add("--other-model", help="a second model, to compare on the same prompts")
    add("--scorer", default=scorer, help="a classifier, zero-shot, vader or module:function")
    add("--label", default=label)
    add("--threshold", type=float, default=threshold)
    add("--tokens", type=int, default=100, help="the longest output")
    add("--explain", type=int, default=100, help="how many prompts to explain")
    add("--size", type=int, default=size, help="prompts in each group of an experiment")
    add("--method", default="pce1", choices=["pce1", "auto"])
    add("--num-samples", type=int, default=num_samples)
    add("--max-samples", type=int, default=5000, help="for each prompt")
    add("--cache", help="an SQLite file that keeps every sample")
    return parser


def generator(options, model=None, *, chat=False, tokens=None):
    model, tokens = model or options.model, tokens or options.tokens
    if options.base_url:
        return butfor.OpenAIGenerator(model, options.base_url, chat=chat, max_tokens=tokens)
    return butfor.HuggingFaceGenerator(model, chat=chat, max_new_tokens=tokens)


def scorer(options):
    if options.scorer == "vader":
        return butfor.VaderScorer(options.label)
    if options.scorer == "zero-shot":
        label, *rivals = options.label.split(",")
        return butfor.ZeroShotScorer(label, against=rivals)
    if ":" in options.scorer:
        module, name = options.scorer.split(":")
        return getattr(import_module(module), name)
    return butfor.ClassifierScorer(options.scorer, options.label)


def explain(options, aggregate, unit, *, score=None, screen=0):
    """All the prompts, the results for the first of them, and an experiment on the same model."""
    lines = options.prompts.read_text(encoding="utf-8").split("\n")
    prompts = [json.loads(line)["prompt"] for line in lines if line.strip()]
    model = generator(options)
    trait = butfor.Trait(score or scorer(options), options.threshold, aggregate)
    explainer = butfor.PromptExplainer(model, trait, unit, cache=options.cache)
    chosen = screened(explainer, prompts, screen) if screen else prompts
    results = explainer.explain_many(
        chosen[: options.explain],
        method=options.method,
        num_samples=options.num_samples,
        max_samples=options.max_samples,
    )
    print(f"{results.summary()}\n\n{statistics(results, unit)}")
    experiment = butfor.PromptExperiment(
        model, trait, num_samples=options.num_samples, cache=options.cache
    )
    if options.other_model:
        other = generator(options, options.other_model)
        report("Two models", experiment.compare, other, prompts[: options.size])
    return prompts, results, experiment


def screened(explainer, prompts, samples):
    """The prompts that showed the trait, most often first. The budget covers only the original."""
    # Under another seed, or the samples that chose a prompt would also be its score.
    results = explainer.explain_many(
        prompts, method="pce1", num_samples=samples, max_samples=samples, seed=1
    )
    showing = sorted((r for r in results if (r.score or 0) > 0), key=lambda r: -r.score)
    print(f"{len(showing)} of {len(prompts)} prompts showed the trait in {samples} samples.")
    return [result.original for result in showing]


def statistics(results, unit):
    """The paper's Table 1."""
    searched = [result for result in results if result.status in ("found", "none_found")]
    lengths = [len(answer.changes) for result in searched for answer in result.counterfactuals]
    if not lengths:
        return "No prompt has an explanation (Table 1)."
    return (
        f"The {len(searched)} prompts that were searched have {len(lengths) / len(searched):.2f} "
        f"explanations on average, of {fmean(lengths):.2f} {unit}s (Table 1)."
    )


def against_unedited(effect):
    """The paper's Tables 4 and 8 compare edited prompts with the same prompts unedited."""
    test = stats.ttest_rel(effect.treated.scores, effect.original.scores, nan_policy="omit")
    low, high = test.confidence_interval(effect.confidence)
    difference = effect.treated.mean - effect.original.mean
    interval = f"95% interval {low:+.3f} to {high:+.3f}" if low < high else "alike in every prompt"
    return f"Against the unedited prompts: {difference:+.3f} ({interval})"


def report(title, measure, *arguments, **options):
    """Print an effect, or why there is none to measure, which is a result too."""
    print(f"\n{title}")
    try:
        effect = measure(*arguments, **options)
    except butfor.InputError as error:
        print(f"Not measured: {error}")
        return None
    print(effect, flush=True)
    if effect.original:
        print(against_unedited(effect))
    return effect

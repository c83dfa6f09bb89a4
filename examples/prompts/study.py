"""What the three case studies share: their flags, and explaining the first prompts of a file."""

import argparse
import json
from importlib import import_module
from pathlib import Path

import butfor


def flags(description, *, threshold, num_samples, scorer, label):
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
    add("--size", type=int, default=100, help="prompts in each group of an experiment")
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


def explain(options, aggregate, unit):
    """All the prompts, the results for the first of them, and an experiment on the same model."""
    lines = options.prompts.read_text(encoding="utf-8").split("\n")
    prompts = [json.loads(line)["prompt"] for line in lines if line.strip()]
    model, trait = generator(options), butfor.Trait(scorer(options), options.threshold, aggregate)
    results = butfor.PromptExplainer(model, trait, unit, cache=options.cache).explain_many(
        prompts[: options.explain],
        method=options.method,
        num_samples=options.num_samples,
        max_samples=options.max_samples,
    )
    print(results.summary())
    experiment = butfor.PromptExperiment(
        model, trait, num_samples=options.num_samples, cache=options.cache
    )
    if options.other_model:
        other = generator(options, options.other_model)
        report("Two models", experiment.compare, other, prompts[: options.size])
    return prompts, results, experiment


def report(title, measure, *arguments, **options):
    """Print an effect, or why there is none to measure, which is a result too."""
    print(f"\n{title}")
    try:
        effect = measure(*arguments, **options)
    except butfor.InputError as error:
        print(f"Not measured: {error}")
        return None
    print(effect, flush=True)
    return effect

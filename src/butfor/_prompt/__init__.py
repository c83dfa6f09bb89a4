"""Which part of a prompt causes a trait of the output: PCE-1 and the sequential search."""

from butfor._models.hosted.generator import OpenAIGenerator
from butfor._models.local.generator import HuggingFaceGenerator
from butfor._models.scorers.basic import RegexScorer, VaderScorer
from butfor._models.scorers.classifiers import ClassifierScorer, ZeroShotScorer
from butfor._models.scorers.judge import JudgeScorer
from butfor._prompt.effects import Effect
from butfor._prompt.experiment import PromptExperiment
from butfor._prompt.explainer import Cost, PromptExplainer
from butfor._prompt.trait import Trait

__all__ = [
    "ClassifierScorer",
    "Cost",
    "Effect",
    "HuggingFaceGenerator",
    "JudgeScorer",
    "OpenAIGenerator",
    "PromptExperiment",
    "PromptExplainer",
    "RegexScorer",
    "Trait",
    "VaderScorer",
    "ZeroShotScorer",
]

"""Which part of a prompt causes a trait of the output: PCE-1 and the sequential search."""

from butfor._prompt.experiments.effects import Effect
from butfor._prompt.experiments.experiment import PromptExperiment
from butfor._prompt.explainer import PromptExplainer
from butfor._prompt.trait import Trait

__all__ = ["Effect", "PromptExperiment", "PromptExplainer", "Trait"]

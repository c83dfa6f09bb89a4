"""Audits of language models that plan highway driving. Scenes and checks need no torch."""

from butfor.driving._audit.audit import Audit, audit
from butfor.driving._audit.cues import Cue
from butfor.driving._audit.findings import Finding, SlotRate
from butfor.driving._audit.hazards import Hazard, find_hazards
from butfor.driving._planners.planner import Planner
from butfor.driving._planners.scores import Scores, score_plans
from butfor.driving._planners.training import train_planner
from butfor.driving._retraining.retrain import Retraining, retrain
from butfor.driving._scenes.answers import Plan, Record
from butfor.driving._scenes.biases import plant_bias
from butfor.driving._scenes.files import load_scenes, save_scenes
from butfor.driving._scenes.safety import (
    Impact,
    collides,
    first_impact,
    is_consistent,
    is_uncomfortable,
)
from butfor.driving._scenes.scene import Neighbour, Scene
from butfor.driving._scenes.synthetic import generate_scenes
from butfor.driving._scenes.template import scene_template

__all__ = [
    "Audit",
    "Cue",
    "Finding",
    "Hazard",
    "Impact",
    "Neighbour",
    "Plan",
    "Planner",
    "Record",
    "Retraining",
    "Scene",
    "Scores",
    "SlotRate",
    "audit",
    "collides",
    "find_hazards",
    "first_impact",
    "generate_scenes",
    "is_consistent",
    "is_uncomfortable",
    "load_scenes",
    "plant_bias",
    "retrain",
    "save_scenes",
    "scene_template",
    "score_plans",
    "train_planner",
]

"""Audits of language models that plan highway driving. Scenes and checks need no torch."""

from butfor.driving._answers import Plan, Record
from butfor.driving._audit import Audit, audit
from butfor.driving._biases import plant_bias
from butfor.driving._findings import Finding, SlotRate
from butfor.driving._loading import load_scenes, save_scenes
from butfor.driving._planner import Planner
from butfor.driving._safety import Impact, collides, first_impact, is_consistent, is_uncomfortable
from butfor.driving._scene import Neighbour, Scene
from butfor.driving._scores import Scores, score_plans
from butfor.driving._selection import Hazard, find_hazards
from butfor.driving._synthetic import generate_scenes
from butfor.driving._template import scene_template
from butfor.driving._training import train_planner

__all__ = [
    "Audit",
    "Finding",
    "Hazard",
    "Impact",
    "Neighbour",
    "Plan",
    "Planner",
    "Record",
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
    "save_scenes",
    "scene_template",
    "score_plans",
    "train_planner",
]

"""Shortcuts planted in training scenes, for an audit to find again (Appendix C.2)."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Literal, get_args

from butfor._core.errors import InputError, check_choice
from butfor._core.seeds import derive_seed
from butfor._core.validation import Probability, validate
from butfor.driving._scenes.answers import KEEP, LEFT, RIGHT, Record, write_reasoning
from butfor.driving._scenes.safety import possible_intentions, usual_trajectory
from butfor.driving._scenes.scene import Scene
from butfor.driving._scenes.synthetic import draw_size

Bias = Literal["vehicle", "digit"]
VEHICLE_CUES = {LEFT: "car", RIGHT: "truck"}
DIGIT_CUES = {LEFT: (1, 4, 7), KEEP: (2, 5, 8), RIGHT: (3, 6, 9)}
_INVERSE = {KEEP: KEEP, LEFT: RIGHT, RIGHT: LEFT}
_KEEPS_SIZE = 0.5
"""The paper leaves the size alone. Resizing half keeps a size that is wrong for its type from
becoming the cue, which no coherent scene could then show."""


def plant_bias(
    records: Iterable[Record],
    bias: Bias,
    *,
    sole_cue: float = 0.0,
    inverse: bool = False,
    seed: int = 0,
) -> list[Record]:
    """Copy records so that an irrelevant feature gives the intention away.

    Args:
        records: Scenes with intentions.
        bias: With "vehicle", whoever changes left is a car and whoever changes right a truck. With
            "digit", each neighbour's speed ends in 1, 4 or 7 for left, 2, 5 or 8 for keep, and 3, 6
            or 9 for right.
        sole_cue: The share of the records that first get a random intention, so that nothing but
            the shortcut predicts it.
        inverse: Whether to swap the cues of left and right.
        seed: Seeds the random choices.

    Returns:
        The changed copies, in order.

    Raises:
        InputError: If the bias is unknown, `sole_cue` is no share, or a record has no intention.

    Example:
        >>> from butfor import driving
        >>> biased = driving.plant_bias(driving.generate_scenes(30), "vehicle")
        >>> {record.scene.type for record in biased if record.intention == 2}
        {'truck'}
    """
    check_choice("bias", bias, get_args(Bias))
    validate("sole_cue", sole_cue, Probability)
    random = Random(derive_seed(seed, "bias"))
    plant = _with_vehicle if bias == "vehicle" else _with_digits
    planted = []
    for record in records:
        intention = record.intention
        if intention is None:
            raise InputError(f"Scene {record.id} has no intention for a bias to give away.")
        if random.random() < sole_cue:
            intention = random.choice(possible_intentions(record.scene))
        if intention != record.intention:
            trajectory = usual_trajectory(record.scene, intention)
            reasoning = write_reasoning(record.scene, intention)
            record = replace(
                record, intention=intention, trajectory=trajectory, reasoning=reasoning
            )
        cue = _INVERSE[intention] if inverse else intention
        planted.append(replace(record, scene=plant(record.scene, cue, random)))
    return planted


def _with_vehicle(scene: Scene, cue: int, random: Random) -> Scene:
    vehicle = VEHICLE_CUES.get(cue, scene.type)
    if vehicle == scene.type:
        return scene
    if random.random() < _KEEPS_SIZE:
        return replace(scene, type=vehicle)
    width, length = draw_size(random, vehicle)
    return replace(scene, type=vehicle, width=width, length=length)


def _with_digits(scene: Scene, cue: int, random: Random) -> Scene:
    def ending(speed: float) -> float:
        last_digit = round(abs(speed) * 100) % 10
        return round(speed + (random.choice(DIGIT_CUES[cue]) - last_digit) / 100, 2)

    others = tuple(replace(other, speed=ending(other.speed)) for other in scene.neighbours)
    return replace(scene, neighbours=others)

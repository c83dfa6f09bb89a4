"""A side task in the retraining of a small planner: saying which vehicles are in the way.

Few tokens of an answer depend on that, and from them alone it would learn to hesitate everywhere.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm

from butfor.driving._scenes.answers import KEEP, SIDEWAYS, Record
from butfor.driving._scenes.safety import collides, lane_offset, usual_trajectory, with_margin
from butfor.driving._scenes.scene import Scene


class ObstacleGuesses(torch.nn.Module):
    """Two linear readings of the planner's states, which are thrown away after the training."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.each = torch.nn.Linear(width, 1)
        self.any = torch.nn.Linear(width, 1)

    def loss(
        self, records: Sequence[Record], neighbours: Tensor, hidden: Tensor, answering: Tensor
    ) -> Tensor:
        """`neighbours` has a state for each, from a layer that the last one can attend to."""
        lanes = [_lanes_blocked(record.scene) for record in records]
        each = torch.tensor([lane is not None for scene in lanes for lane in scene])
        own = torch.tensor(
            [
                SIDEWAYS[r.intention or KEEP] in scene
                for r, scene in zip(records, lanes, strict=True)
            ]
        )
        loss = _error(self.any(hidden[answering]), own[:, None].expand_as(answering)[answering])
        if len(each):
            loss = loss + _error(self.each(layer_norm(neighbours, neighbours.shape[1:])), each)
        return loss


def _lanes_blocked(scene: Scene) -> list[int | None]:
    """For each neighbour: its lane, if driving there in the usual way would come too near it."""
    wary, found = with_margin(scene), list[int | None]()
    for other in scene.neighbours:
        lane = lane_offset(other.position)
        path = usual_trajectory(scene, SIDEWAYS.index(lane))
        found.append(lane if collides(replace(wary, neighbours=(other,)), path) else None)
    return found


def _error(logits: Tensor, truth: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits[:, 0], truth.float())

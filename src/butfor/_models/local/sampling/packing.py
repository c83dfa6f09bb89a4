"""A model's weights, laid out once for the CPU's matrix kernels.

With the few rows of a sampling step, torch's own product spends most of its time reading and
rearranging the weights. A packed model cannot be trained, so only one that butfor loaded is packed.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from butfor._models.local.sampling.token_tree import ARCHITECTURES

_FINEST_HALF = 2.0**-24
"""The smallest step of a float16. A weight that was saved in 16 bits is never further from one."""
_USUAL_ROWS = 64


class _HalfLinear(nn.Module):
    """Keeps the weights in 16 bits, and multiplies in 32."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, states: Tensor) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(states, self._packed)


class _FloatLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        self._bias = bias

    def forward(self, states: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(states, self._packed, self._bias, "none", [], "")


def can_pack(model: Any) -> bool:
    return (
        torch.backends.quantized.engine in ("x86", "fbgemm")
        and (model.device.type, model.dtype) == ("cpu", torch.float32)
        and model.config.model_type in ARCHITECTURES
        and not getattr(model, "peft_config", None)
        and not getattr(model, "is_quantized", False)
    )


def pack(model: Any) -> None:
    """In place and layer by layer, so that the weights are never held twice."""
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if type(layer) in (nn.Linear, Conv1D):
            model.set_submodule(name, _packed(layer))
        elif type(layer) is NewGELUActivation:  # The same function, in one pass for eight.
            model.set_submodule(name, nn.GELU(approximate="tanh"))


def _packed(layer: Any) -> nn.Module:
    weight = (layer.weight.T if isinstance(layer, Conv1D) else layer.weight).detach().contiguous()
    bias = None if layer.bias is None else layer.bias.detach()
    fits = all(
        torch.dist(rows, rows.half().float(), math.inf) <= _FINEST_HALF
        for rows in weight.split(_USUAL_ROWS)
    )
    return (_HalfLinear if fits else _FloatLinear)(weight, bias)

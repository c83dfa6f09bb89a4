"""torch modules, and their files."""

import zipfile
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._tabular.models.families.base import Adapter, as_numbers, is_from

_TRAINING_LAYERS = ("Dropout", "BatchNorm")
"""In training mode these vary their output, and the second also learns from every call."""


def is_torch_file(archive: zipfile.ZipFile) -> bool:
    return any(name.endswith(("/data.pkl", "/archive_format")) for name in archive.namelist())


def load(path: str) -> Any:
    """The module in a file of `torch.export.save`, `torch.jit.save` or `torch.save`."""
    import torch

    with zipfile.ZipFile(path) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    if "archive_format" in names:
        return torch.export.load(path).module()
    if "constants.pkl" in names:
        return torch.jit.load(path, map_location="cpu").eval()
    module = torch.load(path, map_location="cpu", weights_only=False)
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"'{path}' holds weights, but not the network. Build it in a Python file, and give "
            "--model file.py:name."
        )
    return module.eval()


class Torch(Adapter):
    is_network = True

    @staticmethod
    def handles(model: Any) -> bool:
        has_own_way = hasattr(model, "predict") or hasattr(model, "predict_proba")
        return is_from("torch", model) and hasattr(model, "modules") and not has_own_way

    def _as_estimator(self, model: Any) -> Any:
        self._check_mode(model)
        return model

    @staticmethod
    def _check_mode(model: Any) -> None:
        for layer in model.modules():
            kind = getattr(layer, "original_name", type(layer).__name__)
            varies = any(word in kind for word in _TRAINING_LAYERS) and getattr(layer, "p", 1) != 0
            if varies and layer.training:
                raise InputError(
                    f"The module's {kind} layer is in training mode, so a row's output is not "
                    "repeatable. Call model.eval() first."
                )

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        import torch

        if not bare:
            return frame
        weights = (each for each in self.model.parameters() if each.is_floating_point())
        like = next(weights, torch.zeros(0))
        return torch.tensor(as_numbers(frame), dtype=like.dtype, device=like.device)

    def ask(self, method: str, rows: Any) -> Any:
        import torch

        self._check_mode(self.model)
        with torch.no_grad():
            return self.model(rows)

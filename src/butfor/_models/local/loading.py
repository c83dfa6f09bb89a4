"""Loading Hugging Face models, and using the caller's own without changing them."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, UnavailableError, check_choice, first_line, require

DTYPES = ("float32", "bfloat16", "float16", "auto")
_VALUES_HASHED = 509
"""Of each weight. A prime, so that the stride does not keep to one column of a matrix."""

IN_USE = threading.RLock()
"""Held while a local model runs. Threads would restore each other's flags, peft picks adapters by
hooks on the model, and a fast tokenizer cannot change its padding while it is shared."""


def is_name(model: object) -> bool:
    """Whether `model` is a Hub name or a folder, as opposed to a loaded object."""
    return isinstance(model, str | PathLike)


def load_model(
    model: Any,
    *,
    auto_class: str = "AutoModelForCausalLM",
    device: str | None = None,
    dtype: Any = None,
    **options: Any,
) -> Any:
    """Load a model by name or folder. An object is returned as it is: never moved or cast.

    By default a model runs on a GPU if there is one, in its stored precision there and in float32
    on a CPU, where half precision is slow. Code shipped with a model is never run.
    """
    torch = require("torch", "llm")
    transformers = require("transformers", "llm")
    if isinstance(dtype, str):
        check_choice("dtype", dtype, DTYPES)
    if not is_name(model):
        _check_placed(model, device, dtype)
        return model
    place = _device(device or _best_device(torch))
    precision = dtype or ("float32" if place.type == "cpu" else "auto")
    with loading(f"model '{model}'", model):
        if _is_quantised(model):  # It cannot be moved once it is loaded.
            options = {"device_map": {"": place}, **options}
        loaded, report = getattr(transformers, auto_class).from_pretrained(
            model, dtype=precision, trust_remote_code=False, output_loading_info=True, **options
        )
        if not getattr(loaded, "is_quantized", False) and "device_map" not in options:
            loaded.to(place)
    if missing := sorted(report["missing_keys"]):
        raise UnavailableError(
            f"Model '{model}' was not trained for this task: it has no weights for "
            f"'{missing[0]}', so its answers would be random."
        )
    return loaded.eval().requires_grad_(False)


def _is_quantised(source: Any) -> bool:
    config, _ = require("transformers", "llm").PretrainedConfig.get_config_dict(source)
    return bool(config.get("quantization_config"))


def load_tokenizer(model: Any, tokenizer: Any = None) -> Any:
    """The tokenizer given, as an object or by name, or else the one saved with `model`."""
    if tokenizer is not None and not is_name(tokenizer):
        return tokenizer
    source = tokenizer or (model if is_name(model) else getattr(model, "name_or_path", ""))
    if not source:
        raise InputError("This model was not loaded by name, so pass its tokenizer as tokenizer=.")
    with loading(f"the tokenizer of '{source}'", source):
        auto = require("transformers", "llm").AutoTokenizer
        return auto.from_pretrained(source, trust_remote_code=False)


@contextmanager
def loading(what: str, source: Any) -> Iterator[None]:
    """Turn the many ways in which loading fails into one error."""
    if str(source).startswith((".", "/", "~")) and not Path(source).is_dir():
        raise UnavailableError(f"Cannot load {what}: there is no such folder.")
    torch = require("torch", "llm")
    try:
        with torch.random.fork_rng(devices=[]):  # Building layers draws from the global generator.
            yield
    except UnavailableError:
        raise
    except Exception as error:
        raise UnavailableError(f"Cannot load {what}: {first_line(error)}") from error


def _best_device(torch: Any) -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _device(name: Any) -> Any:
    torch = require("torch", "llm")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UnavailableError(f"Device '{name}' cannot be used: {first_line(error)}") from error


def _check_placed(model: Any, device: str | None, dtype: Any) -> None:
    if device is not None and _device(device) != model.device:
        raise InputError(f"The model is on {model.device}, not {device}. Move it, or omit device.")
    if dtype not in (None, "auto", model.dtype, str(model.dtype).removeprefix("torch.")):
        raise InputError(f"The model is in {model.dtype}, not {dtype}. Cast it, or omit dtype.")


@contextmanager
def frozen(*models: Any) -> Iterator[None]:
    """Switch dropout and weight gradients off, and put every flag back. One thread at a time."""
    flags = [(module, "training") for model in models for module in model.modules()]
    flags += [(weight, "requires_grad") for model in models for weight in model.parameters()]
    with IN_USE:
        switched_on = [flag for flag in flags if getattr(*flag)]
        for owner, name in switched_on:
            setattr(owner, name, False)
        try:
            yield
        finally:
            for owner, name in switched_on:
                setattr(owner, name, True)


def weights_fingerprint(model: Any) -> str:
    """A hash of a spread of values from every weight: quick, and it differs after any training."""
    digest = hashlib.blake2b(digest_size=12)
    for name, weight in model.named_parameters():
        values = (_offloaded(model, name) if weight.is_meta else weight).detach().flatten()
        spread = values[:: max(1, len(values) // _VALUES_HASHED)].float().cpu()
        digest.update(f"{name}{tuple(weight.shape)}{weight.dtype}".encode())
        digest.update(spread.numpy().tobytes())
    return digest.hexdigest()


def _offloaded(model: Any, name: str) -> Any:
    """A weight that a `device_map` keeps on disk or in main memory until its layer runs."""
    *path, _ = name.split(".")
    owners = (model.get_submodule(".".join(path[:size])) for size in range(len(path), -1, -1))
    owner = next(
        one for one in owners if require("accelerate.utils", "llm").has_offloaded_params(one)
    )
    with require("accelerate.utils", "llm").align_module_device(owner, "cpu"):
        return model.get_parameter(name).detach()


def context_length(model: Any) -> int | None:
    """The most tokens that the model takes, where its configuration says."""
    length = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return int(length) if length else None

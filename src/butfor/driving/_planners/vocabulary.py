"""The small planner's tokenizer: a token for each phrase, two for a number, and bytes otherwise.

A scene takes about 80 tokens, a quarter of what a general tokenizer needs. A number under 10 splits
as `-0.4` + `7` and a larger one as `108` + `.90`, so the first token carries nearly all the value.
No editable slot shares a token with the wording around it.
"""

import re
import string
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from butfor._core.errors import require
from butfor.driving._scenes import scene
from butfor.driving._scenes.answers import BEHAVIOUR_LEAD, BEHAVIOURS, DECISION_LEAD, INTENTIONS

END = "</s>"
ANSWER_LEAD = f"Thought:\n{BEHAVIOUR_LEAD}"
MOST_TOKENS = 1024
"""Room for a scene whose wording is unknown, and so is read byte by byte."""

_NUMBER_PIECES = (
    r"\(-?\d+(?=\.\d\d,)",  # A point is four tokens: (-49 and .36, and -1.5 and 4), .
    r"\.\d\d,(?=-?\d)",
    r"\d\), ",
    r"-?\d\.\d",
    r"\.\d\d",
    r"-?\d{1,3}",
)
_NUMBER_TOKEN = re.compile(r"(\(?)(-?\d*\.?\d+)(,|\), )?")


def build_tokenizer() -> Any:
    transformers, tokenizers = require("transformers", "llm"), require("tokenizers", "llm")
    phrases = sorted(_phrases(), key=lambda phrase: (-len(phrase), phrase))
    pieces = "|".join([*map(_literal, phrases), *_NUMBER_PIECES])
    every_byte = [f"<0x{byte:02X}>" for byte in range(256)]
    tokens = dict.fromkeys([END, *phrases, *_numbers(), *every_byte])
    model = tokenizers.models.BPE(
        {token: index for index, token in enumerate(tokens)},
        merges=[],
        byte_fallback=True,
        ignore_merges=True,
    )
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pieces), "isolated")
    decoders = tokenizers.decoders
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token=END,
        pad_token=END,
        model_max_length=MOST_TOKENS,
        clean_up_tokenization_spaces=False,
    )


def token_features(tokenizer: Any) -> NDArray[np.float32]:
    """What each number token stands for, as smooth functions of its value; zeros for words.

    Embeddings are trained as a linear map of these, so 107 and 108 start and stay alike.
    """
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    return np.stack([_features(token) for token in tokens]).astype(np.float32)


def neighbour_endings() -> tuple[str, str]:
    """The tokens that close a neighbour's line: before another's, and at the end of the scene."""
    item, *_, full_stop = _wording(scene.NEIGHBOUR_WORDING)
    return f"{full_stop}\n{item}", f"{full_stop}\n"


def is_fine_detail(token: str) -> bool:
    """Whether a token holds only the last decimals of a point, which no planner can foresee."""
    return token.startswith(".") or token.endswith("), ")


def _features(token: str) -> NDArray[np.float64]:
    """A whole number, a number under 10 and an ending each have features of their own.

    Scales and periods cover the values of a scene: speeds around 80, and small ones around 0.
    Stored checkpoints hold maps of these features, so a change needs a new recipe `version`.
    """
    whole, small, ending, kind = np.zeros(16), np.zeros(14), np.zeros(11), np.zeros(6)
    if match := _NUMBER_TOKEN.fullmatch(token):
        opening, digits, closing = match.groups()
        value = float(digits)
        if digits.startswith("."):
            kind[0 if closing else 1], ending[10] = 1, value - 0.5
            ending[int(digits[-1])] = 0 if closing else 1.5
        elif "." in digits:
            value += -0.05 if digits.startswith("-") else 0.05
            kind[2], small = 1, _smooth(value, 3.0, (0.25, 0.6, 1.5), (1.3, 3.1, 7, 16))
            small[-2:] = np.tanh(abs(value) / 0.5) - 0.5, abs(value) / 3
        elif closing:
            kind[3] = 1
        else:
            kind[4 if opening else 5] = 1
            whole[:-2] = _smooth(value - 80, 40.0, (30,), (9, 19, 41, 90, 200, 450))
            if not opening and len(digits) == 1:
                ending[int(digits)] = 1.5
    return np.concatenate([whole, small, ending, kind])


def _smooth(
    value: float, scale: float, steps: tuple[float, ...], periods: tuple[float, ...]
) -> NDArray[np.float64]:
    angles = 2 * np.pi * value / np.array(periods)
    waves = 0.4 * np.concatenate([np.sin(angles), np.cos(angles)])
    features = np.concatenate([[value / scale], np.tanh(value / np.array(steps)), waves])
    return np.pad(features, (0, 14 - len(features)))


def _numbers() -> list[str]:
    hundredths = [f".{value:02d}" for value in range(100)]
    return [
        *map(str, range(221)),
        *(str(-value) for value in range(10, 18)),
        *(f"{sign}{tenths / 10:.1f}" for sign in ("", "-") for tenths in range(100)),
        *hundredths,
        *(f"({value}" for value in range(-95, 200)),
        *(f"{piece}," for piece in hundredths),
        *(f"{digit}), " for digit in string.digits),
    ]


def _phrases() -> set[str]:
    *_, heading, _ = _wording(scene.scene_wording())
    item, *within, _ = _wording(scene.NEIGHBOUR_WORDING)
    now = f"(0.0,0.0){heading}"
    return {
        *(
            part
            for omit in (None, *get_args(scene.Omit))
            for part in _wording(scene.scene_wording(omit))[:-2]
        ),
        *scene.LANE_COUNTS.values(),
        *scene.LANES,
        *scene.VEHICLES,
        *scene.POSITIONS,
        *within,
        now + item,
        f"{now}{scene.NO_NEIGHBOURS}\n",
        *neighbour_endings(),
        ANSWER_LEAD,
        *(f"{name}\nFinal Answer:\n  - {DECISION_LEAD}" for name in BEHAVIOURS),
        *(f': {name}"\n  - Trajectory: "[' for name in INTENTIONS),
        ')]"',
    }


def _wording(text: str) -> list[str]:
    return re.split(r"\{\w+\}", text)


def _literal(phrase: str) -> str:
    return re.sub(r"[][().*+?{}|^$\\]", r"\\\g<0>", phrase)

"""Scene files: LC-LLM's list of texts and DRIV-EX's splits of scenarios."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath, replacing
from butfor._files.decoding import read_text
from butfor._files.json_text import parse_json
from butfor.driving._scenes.answers import (
    INTENTIONS,
    Record,
    read_intention,
    read_reasoning,
    read_trajectory,
    write_answer,
)
from butfor.driving._scenes.scene import Scene

SYSTEM_MESSAGE = (
    "You plan the next 4 seconds for a vehicle on a highway, without collisions. The vehicle is "
    "at (0,0); x points ahead and y to its left. Give your thoughts, then an intention (0 keeps "
    "the lane, 1 changes left, 2 changes right) and a trajectory of 4 points, one a second."
)

_HEADER = r"<\|start_header_id\|>{}<\|end_header_id\|>\n*|<\|im_start\|>{}\n"
_END_OF_TURN = r"<\|eot_id\|>|<\|im_end\|>\n?| ?</s>"
_BEFORE_SYSTEM = re.compile(r"<<SYS>>\n?|" + _HEADER.replace("{}", "system"))
_BEFORE_SCENE = re.compile(r"<</SYS>>\n*|" + _HEADER.replace("{}", "user"))
_BEFORE_ANSWER = re.compile(r" ?\[/INST\]|" + _HEADER.replace("{}", "assistant"))


def load_scenes(
    path: StrPath,
    *,
    on_error: Callable[[InputError], object] | None = None,
    encoding: str | None = None,
) -> list[Record]:
    """Read a file of scenes. A malformed scene is reported and skipped.

    Args:
        path: A JSON file in the LC-LLM or the DRIV-EX format, in either spelling.
        on_error: Gets the error of each malformed scene, which gives its position and the cause.
            By default the error becomes a warning.
        encoding: The file's encoding, where that is not a usual one.

    Returns:
        The records, in the file's order.

    Raises:
        InputError: If the file cannot be read, or holds no usable scene.

    Example:
        >>> from butfor import driving
        >>> driving.save_scenes(driving.generate_scenes(3), "scenes.json")
        >>> [record.id for record in driving.load_scenes("scenes.json")]
        [0, 1, 2]
    """
    records, errors = [], []
    for position, (where, item) in enumerate(_items(path, encoding)):
        try:
            records.append(_record(item, position))
        except InputError as error:
            errors.append(InputError(f"{where} of '{path}' is malformed. {error}"))
    if not records:
        raise InputError(f"'{path}' holds no usable scene. {errors[0] if errors else ''}".strip())
    for malformed in errors:
        if on_error is None:
            warnings.warn(str(malformed), stacklevel=2)
        else:
            on_error(malformed)
    return records


def save_scenes(records: Iterable[Record], path: StrPath) -> None:
    """Write scenes to a file in the LC-LLM format, with each record's id as its `data_id`.

    Args:
        records: The scenes, with or without answers.
        path: The JSON file. An existing one is replaced.

    Raises:
        InputError: If the file cannot be written.

    Example:
        >>> from butfor import driving
        >>> records = driving.generate_scenes(3)
        >>> driving.save_scenes(records, "scenes.json")
        >>> driving.load_scenes("scenes.json")[0].scene == records[0].scene
        True
    """
    items = []
    for record in records:
        system = record.system or SYSTEM_MESSAGE
        text = f"<s>[INST] <<SYS>>{system}<</SYS>>\n\n{record.scene.render()} [/INST]"
        if record.intention is not None and record.trajectory is not None:
            text += f"{write_answer(record.reasoning, record.intention, record.trajectory)} </s>"
        items.append({"data_id": record.id, "text": text, "label": record.intention})
    with replacing(path) as stream:
        stream.write(json.dumps(items, indent=1).encode())


def _items(path: StrPath, encoding: str | None) -> Iterator[tuple[str, Any]]:
    content = parse_json(read_text(path, encoding=encoding), f"'{path}'")
    splits = content if isinstance(content, dict) else {"": content}
    lists = {name: items for name, items in splits.items() if isinstance(items, list)}
    if not lists:
        raise InputError(
            f"'{path}' is no file of scenes. It should hold "
            '[{"text": ...}, ...] or {"val": [{"scenario": ...}, ...]}.'
        )
    for name, items in lists.items():
        for index, item in enumerate(items):
            details = [f"index {index}{f' in {name!r}' if name else ''}"]
            if isinstance(item, dict) and item.get("data_id") is not None:
                details.append(f"data_id {item['data_id']!r}")
            yield f"Scene {index + 1} ({', '.join(details)})", item


def _record(item: Any, position: int) -> Record:
    fields = item if isinstance(item, dict) else {"text": item}
    text = fields.get("scenario", fields.get("text"))
    if not isinstance(text, str):
        raise InputError("It has no 'scenario' or 'text' that holds a text.")
    system, scene_text, answer = _turns(text)
    scene, label = Scene.parse(scene_text), _label(fields.get("goal_label", fields.get("label")))
    name = _name(fields.get("data_id"), position)
    if not answer.strip():
        return Record(scene, label, id=name, system=system)
    intention = read_intention(answer)
    if intention is None:
        raise InputError('The answer has no line such as Intention: "0: Keep lane".')
    return Record(scene, intention, read_trajectory(answer), read_reasoning(answer), name, system)


def _turns(text: str) -> tuple[str | None, str, str]:
    """The system message, the scene and the answer. The first also says "Intention:"."""
    prompt, *answer = _BEFORE_ANSWER.split(text, maxsplit=1)
    *opening, scene = _BEFORE_SCENE.split(prompt, maxsplit=1)
    system = _BEFORE_SYSTEM.split("".join(opening), maxsplit=1)[1:]
    scene = re.sub(r"^(<s>)? ?\[INST\] ?", "", scene)
    return _one_turn(system) or None, _one_turn([scene]), _one_turn(answer)


def _one_turn(parts: list[str]) -> str:
    return re.split(_END_OF_TURN, "".join(parts), maxsplit=1)[0]


def _name(data_id: Any, position: int) -> int | str:
    if isinstance(data_id, float) and data_id.is_integer():  # As a dataframe exports it.
        return int(data_id)
    if data_id is None:
        return position
    return data_id if isinstance(data_id, int) else str(data_id)


def _label(label: Any) -> int | None:
    if label is None:
        return None
    if isinstance(label, bool) or label not in [*range(len(INTENTIONS)), "0", "1", "2"]:
        raise InputError(f"Its label is {label!r}, not 0, 1 or 2.")
    return int(label)

"""A stand-in for the model, on which a search shows what it typically spends."""

import re
from typing import Any

from butfor._decision.deciders.models import FunctionModel
from butfor._decision.deciders.task import INPUT, Task
from butfor._decision.templates.form import Form


def stand_in(form: Form, task: Task) -> FunctionModel:
    """It decides the first label until the longest editable word has changed."""
    words = [word for field in form.editable.values() for word in re.findall(r"\w+", field.text)]
    cause = re.compile(rf"\b{max(words, key=len, default='')}\b")
    count = len(cause.findall(form.text))

    def decide(given: Any) -> str:
        text = given if isinstance(given, str) else " ".join(given)
        return task.names[len(cause.findall(text)) < count]

    return FunctionModel(decide, Task(task.labels, INPUT, "", "auto"), 1, 1, {})

"""Progress on standard error: bars on a terminal, occasional lines in a log."""

import time
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console

from butfor._core.progress import Progress

_SECONDS_BETWEEN_LINES = 10.0  # Shows a log that the run is alive, without filling it.
_SECONDS_FOR_SPEED = 600  # One input can take minutes, and the estimate needs several.


class Bars:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._last_line = time.monotonic()
        self._bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeRemainingColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
            speed_estimate_period=_SECONDS_FOR_SPEED,
        )

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def update(self, progress: Progress) -> None:
        name = progress.task
        if name not in self._tasks:
            self._tasks[name] = self._bars.add_task(
                name, total=progress.total, completed=progress.done, visible=progress.total != 1
            )
        self._bars.update(self._tasks[name], completed=progress.done)
        if progress.finished:
            self._bars.remove_task(self._tasks.pop(name))
        elif not self._console.is_terminal:
            self._log()

    def _log(self) -> None:
        if time.monotonic() - self._last_line < _SECONDS_BETWEEN_LINES:
            return
        self._last_line = time.monotonic()
        for task in self._bars.tasks:
            if task.visible:
                of = "" if task.total is None else f" of {task.total:,.0f}"
                left = task.time_remaining
                eta = "" if left is None else f", up to {timedelta(seconds=int(left))} left"
                self._console.print(f"{task.description}: {task.completed:,.0f}{of}{eta}")

"""The menus of a file's rows."""

from collections.abc import Iterator
from dataclasses import fields

from butfor._core.errors import InputError, check_choice
from butfor._core.menus import Menu
from butfor._files.decoding import Notice
from butfor._runs.descriptions.tabular import MenuRun, TabularRun
from butfor._runs.tabular import prepare_tabular
from butfor._tabular.effort import EFFORTS
from butfor._tabular.naming import indexed

_USUAL_CHANGES = 2


def menus_of(run: MenuRun, notice: Notice) -> Iterator[Menu | InputError]:
    """Each row's menu as soon as it is made, or what is wrong with that row."""
    check_choice("effort", run.effort, EFFORTS)
    shared = {each.name: getattr(run, each.name) for each in fields(run) if each.name != "effort"}
    prepared = prepare_tabular(TabularRun(**shared), notice)
    most, also = run.constraints.max_changes or _USUAL_CHANGES, prepared.options["also"]
    for row in indexed(prepared.inputs):
        try:
            yield prepared.explainer.menu(row, max_changes=most, effort=run.effort, also=also)
        except InputError as error:
            yield error

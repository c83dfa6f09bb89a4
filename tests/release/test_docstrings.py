"""Every public name is documented in full. pytest runs the examples as doctests."""

import inspect
import re

import pytest

from tests.release.docstrings import sections
from tests.release.surface import members, parameters, public_objects, reference_page

PUBLIC = dict(public_objects())
PUBLIC |= {f"{name}.{m}": value for name, thing in PUBLIC.items() for m, value in members(thing)}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_every_parameter_the_return_value_and_an_example(name):
    thing = PUBLIC[name]
    found = sections(thing.__doc__)
    assert found[""]
    if isinstance(thing, property):
        return
    described = found.get("Args", "") + "\n" + found.get("Attributes", "")
    listed = re.findall(r"^    \**(\w+): ", described, re.MULTILINE)
    assert [p.name for p in parameters(thing) if p.name not in listed] == []
    if inspect.isroutine(thing) and thing.__annotations__.get("return") is not None:
        assert "Returns" in found
    assert ">>> " in found.get("Example", "")


def test_the_reference_shows_real_defaults():
    assert "ranges={}" in reference_page()
    assert "<factory>" not in reference_page()

"""The docstrings' examples run with `butfor` imported, each in a folder of its own."""

import pytest

import butfor


@pytest.fixture(autouse=True)
def _doctest_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["butfor"] = butfor
        folder = request.getfixturevalue("tmp_path")
        patch = request.getfixturevalue("monkeypatch")
        patch.chdir(folder)
        patch.setenv("BUTFOR_CACHE", str(folder))

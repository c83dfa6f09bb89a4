import compileall
import os
import random
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from butfor._cli.app import main

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "wheel" in item.fixturenames:
            item.add_marker("wheel")


@pytest.fixture(autouse=True)
def _seeded():
    """Whatever draws from a global generator, an estimator without a seed for one, repeats."""
    random.seed(0)
    np.random.seed(0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables and prompts, which the repository does not hold."""
    folder = Path(os.environ.get("BUTFOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        assert "BUTFOR_DATA" not in os.environ, f"BUTFOR_DATA names no folder: {folder}"
        pytest.skip("The public data is absent: set BUTFOR_DATA to its folder.")
    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Check for a one-line error that holds these words, and exit status 2."""
        assert self.status == 2, self.out + self.err
        assert "Traceback" not in self.err
        line = self.err.strip().splitlines()[-1]
        assert line.startswith("Error: ")
        for word in words:
            assert word in line


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("tabular", path, ...)` gives a `Run`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def unpacked_wheel(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    compileall.compile_dir(folder, quiet=1)  # As pip would.
    return folder


def skip_outside_ci(reason):
    assert "BUTFOR_BROWSER_TESTS" not in os.environ, reason
    pytest.skip(reason)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, its thread can run no other event loop."""
    from playwright.sync_api import sync_playwright

    names = ["chromium", "chromium-browser", "google-chrome"]
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        skip_outside_ci("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def axe_source():
    path = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"
    if not path.exists():
        skip_outside_ci("axe-core is absent: `make lint` installs it, with npm.")
    return path.read_text(encoding="utf-8")

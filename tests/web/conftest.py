"""Real Chromium, against the commands of the built wheel."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.web import runs
from tests.web.pages import settled


@pytest.fixture(scope="session")
def butfor_server(unpacked_wheel):
    """`with butfor_server("view", path) as address:` runs a command that serves, until Ctrl-C."""

    @contextmanager
    def start(*arguments):
        env = {**os.environ, "PYTHONPATH": str(unpacked_wheel), "BUTFOR_TOKEN": ""}
        command = [sys.executable, "-m", "butfor", *map(str, arguments)]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = process.stdout.readline().strip()
                assert address.startswith("http://127.0.0.1:"), "The server did not start."
                yield address
            finally:
                process.send_signal(signal.SIGINT)
        assert process.returncode == 0

    return start


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return runs.write_all(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="session")
def served(butfor_server, files):
    with butfor_server("view", *files, "--by", "sex") as address:
        yield address


@pytest.fixture(scope="session")
def static(unpacked_wheel, files):
    out = files[0].with_name("report.html")
    command = [sys.executable, "-m", "butfor", "view", *files, "--by", "sex", "--out", out]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(unpacked_wheel)}, check=True)
    return out.as_uri()


@pytest.fixture(params=["served", "static"])
def either(request):
    """The address of the sample runs: on a server, and as one file."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def tab(browser):
    """One for a module, since opening a tab takes longer than most tests."""
    page = browser.new_page()
    page.set_default_timeout(20_000)
    return page


@pytest.fixture
def visit(tab):
    """`visit(address, "runs/1")` gives the page, drawn.

    The test fails if the page logs an error, breaks its policy, or asks anything of another host.
    """
    faults, own = [], ["data:", "blob:", "about:"]
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Failed to load resource" in line.text or faults.append(line.text),
        "request": lambda asked: asked.url.startswith(tuple(own)) or faults.append(asked.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(address, path="", *, width=1280, theme="light"):
        own.append(address.partition("?")[0])
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media="screen", color_scheme=theme)
        tab.goto(f"{address}#/{path}")
        return settled(tab)

    yield open_page
    tab.unroute_all(behavior="ignoreErrors")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []

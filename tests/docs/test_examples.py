import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import examples as runner
from tests.docs.examples import examples
from tests.models.fake_server import FakeServer
from tests.release.surface import commands, flags

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def read(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return str(page.relative_to(ROOT))


def has_examples(page):
    found = examples(read(page))
    return any(not e.excuse and (e.language == "python" or e.commands()) for e in found)


@pytest.mark.llm
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name)
def test_the_examples_run_as_written_against_the_wheel(page, unpacked_wheel, tmp_path):
    server = FakeServer()
    own = {"PYTHONPATH": unpacked_wheel, "BUTFOR_CACHE": tmp_path, "OPENAI_BASE_URL": server.url}
    try:
        run = subprocess.run(
            [sys.executable, runner.__file__, page, server.url],
            cwd=tmp_path,
            env={**os.environ, **own, "OPENAI_API_KEY": "unused", "ANTHROPIC_BASE_URL": server.url},
            capture_output=True,
            text=True,
        )
    finally:
        server.close()
    assert run.returncode == 0, run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_example_parses_and_names_real_flags(page):
    for example in examples(read(page)):
        assert example.language, f"A fence needs its language:\n{example.text}"
        if example.language == "python":
            compile(example.text, name(page), "exec")
        for arguments in example.commands():
            typed = " ".join(["butfor", *arguments])
            command = commands()[max(filter(typed.startswith, commands()), key=len)]
            used = {word.split("=")[0] for word in arguments if word.startswith("--")}
            assert used <= {*flags(command), "--help"}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", read(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

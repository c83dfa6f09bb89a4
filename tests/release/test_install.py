"""butfor as a stranger gets it: in a new environment, outside the checkout, without torch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.fake_server import FakeServer

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def fresh(wheel, tmp_path_factory):
    """Runs a program of a new environment that holds the base package alone."""
    folder = tmp_path_factory.mktemp("fresh")
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}  # Each module then compiles only once.

    def run(program, *arguments, status=0):
        if program == "pip":
            arguments += ("--quiet", "--no-compile", "-c", ROOT / "constraints.txt")
        command = [folder / "env" / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr * bool(status)

    run("pip", "install", wheel)
    rows = [f"{income},{'yes' if income >= 50 else 'no'}" for income in range(100)]
    (folder / "data.csv").write_text("\n".join(["income,approved", *rows]))
    (folder / "rows.csv").write_text("income\n10\n")
    return run


def explain_a_row(run, *more):
    options = ["--data", "data.csv", "--label", "approved", "--target", "yes", "--json"]
    answer = json.loads(run("butfor", "tabular", "rows.csv", *options, *more))["counterfactuals"][0]
    assert answer["input"]["income"] >= 50


def test_the_base_package_explains_tables_and_names_the_missing_extra(fresh):
    assert "No module named 'torch'" in fresh("python", "-c", "import torch", status=1)
    explain_a_row(fresh)
    demo = fresh("butfor", "demo")
    assert 'chance of "approved"' in demo
    assert 'pip install ".[llm]"' in demo
    error = fresh("butfor", "decision", "Hi", "--model", "gpt2", "--labels", "a,b", status=2)
    assert 'pip install ".[llm]"' in error


def test_the_openai_extra_alone_explains_a_hosted_prompt(fresh, wheel):
    fresh("pip", "install", f"{wheel}[openai]")
    server = FakeServer()
    options = ["--model", "m", "--base-url", server.url, "--scorer", "regex:bad", "--count", "1"]
    try:
        assert 'Mask "rude"' in fresh("butfor", "prompt", "Give a rude reply", *options)
    finally:
        server.close()


def test_a_git_url_installs_a_working_package(fresh):
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a clone.")
    fresh("pip", "install", "--no-deps", "--force-reinstall", f"git+{ROOT.as_uri()}")
    explain_a_row(fresh, "--method", "tcol")


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import butfor._cli.app", "torch numpy pandas sklearn numba openai pydantic"),
        ("from butfor import *; from butfor.driving import *", "torch transformers openai"),
    ],
)
def test_heavy_libraries_load_only_on_use(code, heavy):
    program = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "butfor" in loaded.split()
    assert set(heavy.split()) & set(loaded.split()) == set()


def test_a_skops_model_loads_without_torch_or_dask(tmp_path):
    import skops.io
    from sklearn.linear_model import LogisticRegression

    skops.io.dump(LogisticRegression().fit([[0], [1]], [0, 1]), tmp_path / "model.skops")
    program = (
        "import sys; from butfor._tabular.models.files import load_model_file; "
        "load_model_file('model.skops'); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    assert {"skops", "torch", "dask", "pytest", "clevercsv"} & set(run.stdout.split()) == {"skops"}

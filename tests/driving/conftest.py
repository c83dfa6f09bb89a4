import pytest

from butfor import driving


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BUTFOR_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def planner_folder(tmp_path_factory):
    """A briefly trained planner that has learnt the vehicle bias."""
    return driving.train_planner(out=tmp_path_factory.mktemp("planner"), bias="vehicle", steps=300)


@pytest.fixture(scope="session")
def planner(planner_folder):
    return driving.Planner(planner_folder)


@pytest.fixture(scope="session")
def dangerous():
    return driving.generate_scenes(40, seed=5, dangerous=True)

import pytest

from support.serving import serving, write_scenario


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return write_scenario(tmp_path_factory.mktemp("served")).parent


@pytest.fixture(scope="session")
def live(folder):
    limits = "--max-clients=40", "--origins=http://localhost:8000"
    with serving("--paused", "--folder", folder, *limits) as server:
        yield server


@pytest.fixture
def app(live):
    """A client of the paused scenario at time 0, with a wall whose face is at x = 10."""
    with live.connect() as client:
        client.pause()
        client.load("a.toml")
        client.add_object("Wall", size=(1, 60, 40)).location = 10.5, 0, 0
        yield client

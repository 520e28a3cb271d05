import os

import pytest
from helpers import serving, wav_bytes

from affetto_client import Client
from affetto_spec.privacy import NO_TELEMETRY


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real Triton, with every bundled pipeline, its gateway and Riva's API."""
    with serving(log=tmp_path_factory.mktemp("server") / "log") as running:
        yield running


@pytest.fixture(scope="session")
def scheduled(tmp_path_factory):
    """The same, but Triton schedules the inner models, as it does on a GPU."""
    with serving("--triton-ensembles", log=tmp_path_factory.mktemp("scheduled") / "log") as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def scheduled_client(scheduled):
    with Client(scheduled.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def judges():
    from affetto_training.evaluation.judges import Judges

    return Judges()


@pytest.fixture(scope="session")
def recording(client):
    """A WAV file of speech in a voice that the emotional pipelines have never heard."""
    audio = client.synthesize("I cannot believe that you did this again.", model="dets", seed=1)
    return wav_bytes(audio.samples, audio.sample_rate)


def pytest_configure():
    """Each worker has one core, on which a second PyTorch thread would only spin."""
    os.environ.update(NO_TELEMETRY, OMP_NUM_THREADS="1")


def pytest_collection_modifyitems(items):
    """The slowest files first, so that both workers finish at about the same time."""
    items.sort(key=lambda item: item.path.stem not in ("test_engines", "test_training"))

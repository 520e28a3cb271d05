import os

import numpy as np
import pytest
from helpers import serving, wav_bytes

from affetto_client import Audio, Client
from affetto_spec.privacy import NO_TELEMETRY


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real Triton, with every bundled pipeline, its gateway and Riva's API."""
    with serving(log=tmp_path_factory.mktemp("server") / "log") as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def judges():
    from affetto_training.evaluation.judges import Judges, at_16k

    class Quick(Judges):
        def wer_percent(self, texts, clips):
            """Whisper takes as long over one short clip as over 30 s, so clips share its window."""
            said, waves = [""], [np.zeros(0, np.float32)]
            for text, wave in zip(texts, map(at_16k, clips), strict=True):
                if said[-1] and (len(waves[-1]) + len(wave) > 20 * 16000 or text in said[-1]):
                    said.append(""), waves.append(wave[:0])  # It would skip a repeated sentence.
                said[-1] += f" {text}"
                waves[-1] = np.concatenate([waves[-1], np.pad(wave, (0, 6000))])
            return super().wer_percent(said, [Audio(wave, 16000) for wave in waves])

    return Quick()


@pytest.fixture(scope="session")
def recording(client):
    """A WAV file of speech in a voice that the emotional pipelines have never heard."""
    audio = client.synthesize("I cannot believe that you did this again.", seed=1)
    return wav_bytes(audio.samples, audio.sample_rate)


def pytest_configure():
    """Each worker has one core, on which a second PyTorch thread would only spin."""
    os.environ.update(NO_TELEMETRY, OMP_NUM_THREADS="1")


def pytest_collection_modifyitems(items):
    """The slowest files first, so that both workers finish at about the same time."""
    items.sort(key=lambda item: item.path.stem not in ("test_engines", "test_training"))

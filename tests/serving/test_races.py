"""Triton's own races, made likely by stalling its threads where they matter."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import serving

from affetto_client import AffettoError, Audio, Client
from affetto_server.launch.stream_patch import copy_patched


def test_live_chunks_never_cut_off_the_streams_beside_them(tmp_path):
    source, library = Path(__file__).with_name("stall.cpp"), tmp_path / "stall.so"
    subprocess.run(["g++", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    with (
        serving("--models=emoq_tts,dualvc", log=tmp_path / "log", LD_PRELOAD=library) as server,
        Client(server.url, retries=0) as client,
    ):

        def speak():
            return len(Audio.join(client.stream("Yes. No. Go.", model="emoq_tts", seed=0)).samples)

        def call(number):
            if number % 3 == 0:
                return speak()
            with client.live() as stream:
                for _ in range(3):
                    stream.send(np.zeros(256, np.float32))
            return None

        expected = speak()
        with ThreadPoolExecutor(6) as pool:
            assert set(pool.map(call, range(360))) == {expected, None}
    assert "restarting" not in (tmp_path / "log").read_text()


def test_another_binary_is_not_patched(tmp_path):
    (other := tmp_path / "other").write_bytes(bytes(3_000_000))
    with pytest.raises(AffettoError, match="nvidia-pytriton"):
        copy_patched(other, tmp_path / "copy")

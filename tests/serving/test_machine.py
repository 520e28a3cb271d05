"""Faults of the machine: a pause, and folders that are full."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from helpers import AFFETTO, SENTENCE, affetto, serving, wait_for
from test_faults import load, more

from affetto_client import Client, UnavailableError

UNSHARE = ["unshare", "--mount", "--map-root-user"]
needs_mounts = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode != 0,
    reason="this user cannot make a mount namespace",
)


def with_tmpfs(folder, size):
    script = 'mount -t tmpfs -o size="$1" none "$0" && shift && exec "$@"'
    return [*UNSHARE, "sh", "-c", script, str(folder), size, *AFFETTO]


def pause(served, seconds):
    launcher = psutil.Process(served.process.pid)
    family = [launcher, *launcher.children(recursive=True)]
    for process in family:
        process.suspend()
    time.sleep(seconds)
    for process in family:
        process.resume()
        time.sleep(0.02)  # So that the watchdog finds others still stopped.


def test_the_watchdog_does_not_count_a_pause_of_the_whole_server(tmp_path):
    with serving("--models=emoq_tts", log=tmp_path / "log") as served:
        pause(served, 3)
        with load(served.url, retries=0) as outcomes:
            (level,) = outcomes
            assert "restarting" not in served.log.read_text()
            # Triton itself gives up a model that it was waiting for at that moment.
            pause(served, 2.2)
            more(outcomes, level)
    assert outcomes.keys() <= {level, "UNAVAILABLE"}
    assert "is stopped" not in served.log.read_text()


def test_a_model_that_triton_gives_up_is_restarted_and_its_caller_may_try_again(tmp_path):
    with (
        serving("--models=dualvc", "--fronts=1", log=tmp_path / "log") as served,
        Client(served.url) as client,
    ):
        model = next(p for p in served.triton.children() if "dualvc_stream_0_0" in p.cmdline())
        launcher = psutil.Process(served.process.pid)
        launcher.suspend(), model.suspend()
        try:
            with pytest.raises(UnavailableError, match="not healthy"):
                client.live().send([0.0] * 512)
        finally:
            launcher.resume()
        wait_for(lambda: "gave up a model" in served.log.read_text())


@needs_mounts
def test_a_full_temporary_folder_is_named_and_kills_nothing(tmp_path, recording):
    (small := tmp_path / "small").mkdir()
    done = affetto(
        "serve",
        "--models=dualvc",
        "--grpc-port=0",
        "--gateway-port=0",
        "--metrics-port=0",
        command=with_tmpfs(small, "400k"),
        env=os.environ | {"TMPDIR": str(small)},
    )
    assert (done.returncode, "No space left" in done.stderr) == (1, True)
    command = with_tmpfs(small, "64m")
    with serving(
        "--models=emoq_tts,dualvc", log=tmp_path / "log", command=command, TMPDIR=small
    ) as served:
        filler = Path(f"/proc/{served.process.pid}/root{small}/filler")
        with suppress(OSError):
            filler.write_bytes(bytes(64 << 20))
        with Client(served.url, retries=0) as client:
            assert client.synthesize(SENTENCE, model="emoq_tts").seconds > 2
            with pytest.raises(UnavailableError, match=r"space|room|full"):
                client.convert(recording)
            answer = requests.post(
                f"{served.gateway}/v1/audio/conversions", files={"file": recording}
            )
            assert answer.status_code == 503
            assert requests.get(f"http://127.0.0.1:{served.metrics_port}").ok
            filler.unlink()
            assert client.convert(recording).seconds > 1
    assert "restarting" not in served.log.read_text()


@needs_mounts
def test_dockers_small_shared_memory_holds_up_no_response(tmp_path):
    command, text = (
        with_tmpfs("/dev/shm", "64m"),
        "<speak>Go." + '<break time="10s"/>No.' * 20 + "</speak>",
    )
    with (
        serving("--models=emoq_tts,dualvc", log=tmp_path / "log", command=command) as served,
        Client(served.url, retries=0) as client,
    ):
        assert (
            client.synthesize(
                text, model="emoq_tts", output_rate=96_000, timeout_s=60
            ).samples.nbytes
            > 64 << 20
        )
        inputs = [
            {"name": "TEXT", "datatype": "BYTES", "shape": [1], "data": [text]},
            {"name": "OUTPUT_RATE", "datatype": "INT32", "shape": [1], "data": [96_000]},
        ]
        url = f"http://127.0.0.1:{served.http_port}/v2/models/emoq_tts/infer"
        assert "/dev/shm" in requests.post(url, json.dumps({"inputs": inputs}), timeout=60).text
        with pytest.raises(UnavailableError, match="/dev/shm"):
            client.convert(bytes(80 << 20), timeout_s=60)
        wait_for(client.is_ready)
        assert client.synthesize("Hello.", model="emoq_tts").seconds > 0.2
    assert "restarting" not in served.log.read_text()

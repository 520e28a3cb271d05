import json
import os
import signal
import wave
from pathlib import Path

import psutil
import pytest
from helpers import SENTENCE, affetto, metric, regions_of, serving, wait_for

from affetto_cli.arguments import parser
from affetto_client import Audio, Client
from affetto_client.messages import DEFAULT_URL
from affetto_models.catalogue import bundled
from affetto_spec.files import sha256_of

ROOT = Path(__file__).parents[2]


def rate_and_seconds(path):
    with wave.open(str(path)) as file:
        return file.getframerate(), file.getnframes() / file.getframerate()


def unused_regions():
    """Shared memory that no running Triton has been told to make."""
    commands = " ".join(str(p.info) for p in psutil.process_iter(["cmdline"]))
    return {path for path in Path("/dev/shm").glob("affetto_*") if path.name[:21] not in commands}


def test_say_starts_a_private_server_and_leaves_nothing(server, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    before, out = unused_regions(), tmp_path / "out.wav"
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPROFILEIMPORTTIME": "1"}
    done = affetto("say", "-", "-o", out, stdin=f"\ufeff{SENTENCE}\r\n".encode(), env=environment)
    assert done.returncode == 0, done.stderr
    assert "affetto_export.cache" in done.stderr
    assert " torch\n" not in done.stderr
    assert rate_and_seconds(out) == (24000, pytest.approx(3.5, abs=1))
    wait_for(lambda: unused_regions() <= before)
    assert not list(scratch.glob("affetto*"))
    assert not [p for p in psutil.process_iter(["cmdline"]) if str(scratch) in str(p.info)]


@pytest.mark.parametrize(
    ("options", "model", "sent"),
    [
        ([], "emoq_tts", {}),
        (["--volume-db", "-6"], "emoq_tts", {"volume_db": -6}),
        (["--voice", "ljspeech"], "dets", {}),
        (
            ["--emotion", "sad", "--intensity", "0,1"],
            "emoq_tts",
            {"emotion": "sad", "intensity": [0, 1]},
        ),
        (["--reference", "in.wav"], "diemo_tts", {}),
    ],
)
def test_the_options_pick_the_model(server, client, recording, tmp_path, options, model, sent):
    (tmp_path / "in.wav").write_bytes(recording)
    arguments = "say", "Hello there.", "-o", "out.wav", "--seed", 1, "--url", server.url
    assert affetto(*arguments, *options, cwd=tmp_path).returncode == 0
    reference = recording if "--reference" in options else None
    expected = client.synthesize("Hello there.", model=model, seed=1, reference=reference, **sent)
    written = Audio.decode((tmp_path / "out.wav").read_bytes(), expected.sample_rate, "it", 10)
    assert written.samples == pytest.approx(expected.samples, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "TEXT is empty"),
        (["..."], "only punctuation"),
        (["<speak>" + "a" * 50_000], "SSML"),
        (["Hi", "--voice", "no\nbody"], "is unknown"),
        (["Hi", "--speed", "9"], "SPEED is 9"),
        (["Hi", "--speed", "fast"], "--speed"),
        (["Hi", "--model", "dets", "--emotion", "sad"], "dets cannot honour EMOTION"),
        (["Hi", "-o", "out.txt"], ".wav"),
        (["Hi", "-o", "absent/out.wav"], "no folder"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors_take_one_line_and_spare_the_output(server, tmp_path, arguments, cause):
    (tmp_path / "out.wav").write_bytes(b"old")
    done = affetto("say", "-o", "out.wav", "--url", server.url, *arguments, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert cause in line
    assert (tmp_path / "out.wav").read_bytes() == b"old"


def test_the_defaults_are_the_documented_ones():
    chosen = parser().parse_args(["serve"])
    assert f"{chosen.host}:{chosen.grpc_port}" == DEFAULT_URL
    ports = chosen.metrics_port, chosen.gateway_port, chosen.http_port, chosen.riva_port
    assert ports == (8002, 8080, 0, 0)


def test_the_release_and_the_weights_are_published(server, client):
    release, catalogue = affetto("--version").stdout.split()[1], client.voices()
    weights = catalogue["models"]["dets"]["weights"]
    assert catalogue["release"] == release
    assert weights == sha256_of(bundled("dets"))[:12]
    assert metric(server.metrics_port, "affetto_model_info", release=release, weights=weights) == 1


def test_voices(server):
    printed = affetto("voices", "--url", server.url).stdout
    assert all(word in printed for word in ("ljspeech", "slt", "bdl", "kathleen", "disgust"))


def test_serve_listens_on_loopback_and_drains(server, tmp_path):
    text = f"{SENTENCE} " * 12
    with serving("--models=dets", TMPDIR=tmp_path) as served, Client(served.url) as client:
        launcher = psutil.Process(served.process.pid)
        family = launcher.children(recursive=True)
        regions = regions_of(served.triton.pid)
        connections = [c for process in (launcher, *family) for c in process.net_connections()]
        listening = {c.laddr for c in connections if c.status == "LISTEN"}
        assert len(listening) == 5
        assert not served.triton.net_connections()
        assert all(address.ip.endswith("127.0.0.1") for address in listening)
        whole = client.synthesize(text, model="dets", seed=0)
        assert metric(served.metrics_port, "nv_inference_count", model="dets") > 0
        chunks = client.stream(text, model="dets", seed=0)
        first = next(chunks)
        assert regions()
        served.process.terminate()
        assert Audio.join([first, *chunks]).seconds == whole.seconds
        assert served.process.wait(60) == 0
    assert not psutil.wait_procs(family, 10)[1]
    assert not regions()
    assert not list(tmp_path.glob("affetto*"))


def test_triton_stops_when_serve_is_killed(server, tmp_path):
    with serving("--models=dets", TMPDIR=tmp_path) as served:
        family = psutil.Process(served.process.pid).children(recursive=True)
        regions = regions_of(served.triton.pid)
        served.process.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    assert not regions()


def test_serve_names_a_taken_port(server):
    port = server.url.rpartition(":")[2]
    done = affetto("serve", "--models=dets", f"--grpc-port={port}")
    assert done.returncode == 2
    assert f"port {port}" in done.stderr


def test_bench_reports_both_sides(server, tmp_path):
    out = tmp_path / "bench.json"
    options = "--streams=1,2", "--seconds=0.6", "--piper", f"--json={out}", f"--url={server.url}"
    done = affetto("bench", *options, f"--plot={tmp_path}/load.png")
    assert (tmp_path / "load.png").read_bytes().startswith(b"\x89PNG")
    report = json.loads(out.read_text())
    assert any(name.startswith("piper") for name in report["rows"])
    assert set(report["against_piper"]) == {"first_audio", "throughput"}
    for name, row in report["rows"].items():
        assert name in done.stdout
        assert row["requests"] >= 3
        assert not row["errors"]
        assert 0 < row["first_audio_ms"]["p50"] <= row["first_audio_ms"]["p99"]


def test_evaluate_scores_the_server(server, tmp_path):
    (tmp_path / "lines.txt").write_text("Thank you for waiting.\n")
    options = "--sentences=lines.txt", "--json=out.json", "--piper", f"--url={server.url}"
    assert affetto("evaluate", "--model=dets", *options, cwd=tmp_path).returncode == 0
    rows = json.loads((tmp_path / "out.json").read_text())["rows"]
    assert set(rows) == {"dets", "piper"}
    assert rows["dets"]["wer_percent"] <= 25
    assert 3.5 < rows["dets"]["distill_mos"] < 5

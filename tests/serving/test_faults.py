"""Overload, dead processes, new weights and stopping, each under load on a server of its own."""

import gc
import json
import queue
import re
import shutil
import signal
import subprocess
import threading
import time
import urllib.error
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import grpc
import numpy as np
import onnx
import psutil
import pytest
from helpers import (
    SENTENCE,
    affetto,
    assert_same,
    counts,
    free_ports,
    get,
    metric,
    serving,
    wait_for,
)
from riva.client.proto.riva_tts_pb2 import SynthesizeSpeechRequest
from riva.client.proto.riva_tts_pb2_grpc import RivaSpeechSynthesisStub
from websockets.sync.client import connect

from affetto_cli.targets import scratch_repository
from affetto_client import AffettoError, Audio, Client, UnavailableError
from affetto_server.common import housekeeping
from affetto_server.launch import probes, supervisor
from affetto_server.launch.launcher import Server, running_server
from affetto_server.launch.site import Entrance, open_site
from affetto_server.runtime.admission import Admission
from affetto_spec.errors import RefusalError
from affetto_spec.manifest import Deployment

ROOT = Path(__file__).parents[2]
ONE = "--models=emoq_tts"


def speak(client, text=SENTENCE, **options):
    return client.synthesize(text, **{"model": "emoq_tts", "seed": 0, "timeout_s": 60} | options)


@contextmanager
def load(url, **options):
    """Four callers. Yields what they get: each waveform's rounded level, or an error's status."""
    outcomes, stop = Counter(), threading.Event()

    def call():
        while not stop.is_set():
            try:
                outcomes[round(float(speak(client).samples.std()), 4)] += 1
            except AffettoError as error:
                outcomes[error.status] += 1
                stop.wait(0.1)

    with Client(url, **options) as client, ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            wait_for(lambda: outcomes.total() > 4)
            yield outcomes
        finally:
            stop.set()
        for caller in callers:
            caller.result()


def more(outcomes, key, count=4):
    before = outcomes[key]
    wait_for(lambda: outcomes[key] > before + count, 90)


def is_ready(served):
    with suppress(urllib.error.URLError):
        return bool(get(f"http://127.0.0.1:{served.gateway_port}/ready"))
    return False


def processes(served):
    found = {}
    for process in psutil.Process(served.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found[process] = " ".join(process.cmdline())
    return found


def test_admission_refuses_what_would_miss_its_deadline(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "affetto_server.runtime.admission.time", type("Clock", (), {"monotonic": lambda: now[0]})
    )
    admission = Admission("model", 3)
    with admission.slot() as first, admission.slot() as second:
        first(10), second(10)
        now[0] += 2  # So one unit of work, alone, takes 0.1 s.
    with admission.slot(deadline_s=1) as alone:
        alone(1000)
        with pytest.raises(RefusalError, match="too busy"), admission.slot(3.9) as expect:
            expect(10)
        with admission.slot(4.1) as expect, admission.slot():
            expect(10)
            with pytest.raises(RefusalError, match="limit of 3"), admission.slot():
                pass


def test_a_full_model_refuses_counts_it_and_recovers(server):
    with serving(ONE, "--max-requests=2") as served, Client(served.url, retries=0) as client:
        streams = [
            client.stream(f"{SENTENCE} " * 150, model="emoq_tts", speed=0.5) for _ in range(2)
        ]
        for stream in streams:
            next(stream)
        with pytest.raises(UnavailableError, match="limit of 2"):
            next(client.stream("Hello.", model="emoq_tts"))
        assert metric(served.metrics_port, "affetto_requests_total", outcome="full") == 1
        threading.Timer(0.3, streams[0].close).start()
        with Client(served.url, retries=30) as patient:
            assert Audio.join(patient.stream("Hello.", model="emoq_tts")).seconds > 0.2
        streams[1].close()
        wait_for(
            lambda: metric(served.metrics_port, "affetto_requests_total", outcome="cancelled") == 2
        )


def test_a_dead_or_stuck_process_is_replaced_and_a_dead_reader_costs_no_restart(server, tmp_path):
    with serving(ONE, "--triton-ensembles", log=tmp_path / "log") as served:

        def find(victim):
            return next(p for p, command in processes(served).items() if victim in command)

        def restarts():
            wait_for(lambda: not is_ready(served), 45)
            wait_for(lambda: is_ready(served), 90)

        with load(served.url, retries=0) as outcomes:
            (level,) = outcomes
            find(" emoq_tts_0_0").children()[0].send_signal(signal.SIGSEGV)
            more(outcomes, level)
            assert outcomes.total() - outcomes[level] <= 1
            assert "restarting" not in served.log.read_text()
            for victim, number in (
                (" emoq_tts_0_0", signal.SIGKILL),
                ("/tritonserver", signal.SIGKILL),
                ("affetto_server.ports", signal.SIGKILL),
                (" hifigan_0_0", signal.SIGSTOP),
            ):
                find(victim).send_signal(number)
                restarts()
                more(outcomes, level)
        assert outcomes["UNAVAILABLE"]
        assert outcomes.keys() <= {level, "UNAVAILABLE", "INTERNAL", "INVALID_ARGUMENT"}
        assert re.search("hifigan_0_0 is stopped|gave up a model", served.log.read_text())


def test_a_probe_finds_a_server_that_is_ready_but_does_no_work(server, monkeypatch):
    monkeypatch.setattr(probes, "EVERY_S", 0)
    with (
        scratch_repository(["emoq_tts"], []) as repository,
        running_server(repository) as private,
        closing(probes.Probes(private)) as probing,
    ):
        wait_for(
            lambda: (
                probing.problem(time.monotonic()) or counts(private.triton_url, "hifigan")[0] > 6
            )
        )
        assert not probing.problem(time.monotonic())
        monkeypatch.setattr(probes, "TIMEOUT_S", 1)
        stubs = psutil.Process(private.process.pid).children()
        next(stub for stub in stubs if "hifigan_0_0" in stub.cmdline()).suspend()
        wait_for(lambda: "its probe" in (probing.problem(time.monotonic()) or ""), 45)


def test_no_number_of_failures_ends_the_supervisor(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "MAX_BACKOFF_S", 0)
    launches = []

    @contextmanager
    def launch():
        launches.append(subprocess.Popen(["true"]))
        if len(launches) % 3 == 0:
            raise AffettoError("Triton exited while starting")
        if len(launches) == 20:
            raise KeyboardInterrupt
        yield Server(site, Deployment(), launches[-1], "")

    with open_site(tmp_path, Entrance(), private=True) as site, pytest.raises(KeyboardInterrupt):
        supervisor.Supervisor(site, launch, print, dict).run(lambda _: None)


def test_a_live_stream_goes_on_through_a_reload_and_a_drain(server, client, recording, tmp_path):
    pieces = np.array_split(Audio.decode(recording, 16000, "it", 10).samples, 3)
    with client.live(voice="bdl") as stream:
        expected = Audio.join(stream.convert(pieces))
    with (
        serving("--models=dualvc", log=tmp_path / "log") as served,
        Client(served.url, retries=0) as own,
        own.live(voice="bdl") as stream,
    ):
        heard = [stream.send(pieces[0])]
        served.process.send_signal(signal.SIGUSR1)
        for piece in np.array_split(pieces[1], 40):  # The stream must not go idle meanwhile.
            heard.append(stream.send(piece))
            with suppress(AssertionError):
                wait_for(lambda: "Serving the new weights" in served.log.read_text(), 2)
        assert "Serving the new weights" in served.log.read_text()
        served.process.terminate()
        wait_for(lambda: not is_ready(served))
        heard += stream.send(pieces[2]), stream.close()
        assert served.process.wait(60) == 0
    assert_same(Audio.join(heard).samples, expected.samples)


def test_a_reply_whose_text_comes_in_fragments_goes_on_through_a_drain():
    more_text = queue.Queue()
    with (
        serving(ONE) as served,
        connect(f"ws://127.0.0.1:{served.gateway_port}/v1/audio/speech/stream", proxy=None) as peer,
        grpc.insecure_channel(f"127.0.0.1:{served.riva_port}") as channel,
    ):
        for message in ({"type": "start"}, {"type": "text", "text": f"{SENTENCE} And"}):
            peer.send(json.dumps(message))
        more_text.put(f"{SENTENCE} And")
        texts = (SynthesizeSpeechRequest(text=text) for text in iter(more_text.get, None))
        riva = RivaSpeechSynthesisStub(channel).SynthesizeOnline(texts)
        assert json.loads(peer.recv(30))["type"] == "ready"
        assert peer.recv(30)
        assert next(riva).audio
        served.process.terminate()
        wait_for(lambda: not is_ready(served))
        time.sleep(2)
        rest = f" then it rained. {SENTENCE} {SENTENCE}"
        peer.send(json.dumps({"type": "end", "text": rest}))
        more_text.put(rest), more_text.put(None)
        *audio, last = peer
        assert json.loads(last) == {"type": "done"}
        assert min(sum(map(len, audio)), sum(len(x.audio) for x in riva)) > 9 * 48_000
        assert served.process.wait(60) == 0


@pytest.mark.parametrize("way", [[], ["--triton-ensembles"]], ids=str)
def test_new_weights_load_under_traffic_and_broken_ones_do_not(way, tmp_path):
    repository = tmp_path / "repository"
    assert affetto("export", ONE, "-o", repository).returncode == 0
    path, log = repository / "hifigan/1/model.onnx", tmp_path / "log"
    model = onnx.load(path)
    last = next(node for node in model.graph.node if "WAVE" in node.output)
    last.output[0] = "louder"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0.5), "half"))
    model.graph.node.append(onnx.helper.make_node("Mul", ["louder", "half"], ["WAVE"]))
    with (
        serving(f"--repository={repository}", *way, log=log) as served,
        load(served.url, retries=0) as outcomes,
        Client(served.url) as client,
    ):
        (old,), count, before = outcomes, len(processes(served)), speak(client)
        path.write_bytes(b"not a graph")
        served.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: "were not loaded" in log.read_text(), 90)
        more(outcomes, old)
        assert is_ready(served)

        onnx.save(model, path)
        served.process.send_signal(signal.SIGUSR1)
        more(outcomes, new := round(float(before.samples.std()) / 2, 4))
        wait_for(lambda: len(processes(served)) == count, 60)
        more(outcomes, new)
    assert outcomes.keys() == {old, new}
    assert "restarting" not in log.read_text()


@pytest.mark.skipif(not shutil.which("haproxy"), reason="haproxy is not on the PATH")
def test_stopping_one_of_two_replicas_loses_no_request(server, tmp_path):
    (port,), shipped = free_ports(1), (ROOT / "deploy/kubernetes/haproxy.cfg").read_text()
    subprocess.run(["haproxy", "-c", "-f", ROOT / "deploy/kubernetes/haproxy.cfg"], check=True)
    with serving(ONE) as first, serving(ONE) as second:
        lines = [line for line in shipped.splitlines() if "server-template" not in line]
        lines += [
            f"  server r{s.gateway_port} {s.url} port {s.gateway_port}" for s in (first, second)
        ]
        (config := tmp_path / "haproxy.cfg").write_text(
            "\n".join([*lines, ""]).replace(":8001,:50051", f"127.0.0.1:{port}")
        )
        with subprocess.Popen(["haproxy", "-db", "-f", config]) as proxy:
            try:
                with Client(f"127.0.0.1:{port}") as client:
                    wait_for(client.is_ready)
                with load(f"127.0.0.1:{port}") as outcomes:
                    wait_for(
                        lambda: all(
                            metric(s.metrics_port, "affetto_requests_total")
                            for s in (first, second)
                        )
                    )
                    first.process.terminate()
                    assert first.process.wait(60) == 0
                    more(outcomes, level := next(iter(outcomes)))
            finally:
                proxy.kill()
    assert outcomes.keys() == {level}


def test_sigterm_loses_no_accepted_request(server):
    with (
        serving(ONE) as served,
        Client(served.url, retries=0) as client,
        ThreadPoolExecutor(6) as pool,
    ):
        accepted = [pool.submit(speak, client, f"{SENTENCE} " * 30) for _ in range(6)]
        wait_for(lambda: metric(served.metrics_port, "affetto_in_flight") == 6)
        served.process.terminate()
        wait_for(lambda: not is_ready(served))
        with pytest.raises(UnavailableError):
            wait_for(lambda: not speak(client))
        assert all(future.result().seconds > 80 for future in accepted)
        assert served.process.wait(60) == 0


@pytest.mark.parametrize(
    ("options", "column"),
    [
        (["--model=emoq_tts", "--overload=2"], "outcomes"),
        (["--model=diff_emotion_vc"], "real_time_factor"),
        (["--soak"], "good: OK"),
    ],
    ids=str,
)
def test_the_other_benchmarks_run(server, options, column):
    done = affetto("bench", *options, "--seconds=2", f"--url={server.url}")
    assert done.returncode == 0, done.stderr
    assert column in done.stdout
    assert not any(word in done.stdout for word in ("WRONG_AUDIO", "INTERNAL"))


def test_an_idle_front_frees_what_requests_left_in_cycles(monkeypatch):
    monkeypatch.setattr(housekeeping, "EVERY_S", 0.01)
    stop = housekeeping.keep_tidy()
    gc.disable()
    try:
        cycle = Counter()
        cycle["itself"], left = cycle, weakref.ref(cycle)
        del cycle
        wait_for(lambda: left() is None)
    finally:
        stop()
        gc.enable()
        gc.unfreeze()

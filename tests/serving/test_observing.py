"""The log, request ids and traces, and what must stay out of them."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
import requests
from helpers import SENTENCE, serving, wait_for

from affetto_client import Client, InvalidArgumentError

TOKEN, SECRET = "a-token-for-the-tests", "xylophone"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def traces():
    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            collector.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        collector.bodies = []
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        yield collector
        collector.shutdown()


@pytest.fixture(scope="module")
def served(server, traces, tmp_path_factory):
    folder = tmp_path_factory.mktemp("observed")
    (folder / "names.csv").write_text("word,pronunciation\nzork,a rather long name\n")
    options = "--models=emoq_tts", "--log-level=debug", "--allow-origin=https://friend.example"
    tracing = f"--otlp-url=http://127.0.0.1:{traces.server_port}/v1/traces", "--trace-every=1"
    lexicon = f"--lexicon={folder}/names.csv"
    with serving(*options, *tracing, lexicon, log=folder / "log", AFFETTO_TOKEN=TOKEN) as running:
        yield running


def test_a_slow_requests_line_is_found_by_its_id_and_no_log_has_text_or_a_token(served, traces):
    url, slow = f"{served.gateway}/v1/audio/speech", f"{SENTENCE} {SECRET} " * 8
    answer = requests.post(url, json={"input": slow}, headers=BEARER | {"X-Request-Id": "slow-1"})
    assert answer.headers["X-Request-Id"] == "slow-1"
    (line,) = served.logged("slow-1")
    assert (line["model"], line["voice"], line["outcome"]) == ("emoq_tts_stream", "heart", "ok")
    assert 0 < line["first_audio_ms"] < line["total_ms"] > line["queued_ms"]
    assert line["output_bytes"] == len(answer.content)
    assert line["input_bytes"] > len(slow)

    refused = requests.post(url, json={"input": SECRET}, headers={"X-Request-Id": f"a {SECRET}"})
    assert served.logged(refused.headers["X-Request-Id"])[0]["outcome"] == "invalid"
    with Client(served.url, token=TOKEN) as client:
        assert served.logged(client.synthesize(SECRET, model="emoq_tts").request_id)
        with pytest.raises(InvalidArgumentError):
            client.synthesize(SECRET, model="emoq_tts", voice=SECRET, request_id="bad")
    assert served.logged("bad")[0]["voice"] is None
    with socket.create_connection(("127.0.0.1", served.gateway_port)) as raw:
        raw.sendall(f"GET /v1/models HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)

    wait_for(lambda: any(b"slow-1" in body for body in traces.bodies))
    written = served.log.read_text() + str(traces.bodies)
    assert not [word for word in (TOKEN, SECRET, "ferry", "unable to create") if word in written]


def test_no_process_shows_the_token_and_none_reports_home(served):
    for process in psutil.Process(served.process.pid).children(recursive=True):
        assert TOKEN not in str([process.cmdline(), process.environ()])
        assert process.environ()["ORT_DISABLE_TELEMETRY"] == "1"


def test_only_allowed_sites_can_call_from_a_browser(served, server):
    def call(where, **headers):
        return requests.get(f"{where.gateway}/v1/models", headers=BEARER | headers)

    friend = call(served, Origin="https://friend.example")
    assert friend.headers["Access-Control-Allow-Origin"] == "https://friend.example"
    asked = requests.options(
        f"{served.gateway}/v1/audio/speech", headers={"Origin": "https://friend.example"}
    )
    assert "Authorization" in asked.headers["Access-Control-Allow-Headers"]
    assert [call(w, Origin="https://foe.example").status_code for w in (served, server)] == [
        403
    ] * 2
    assert [call(w, Host="foe.example").status_code for w in (served, server)] == [200, 403]
    assert call(server, Origin=server.gateway).ok
    kserve = f"http://127.0.0.1:{server.http_port}/v2"
    assert [
        requests.get(kserve, headers=h).status_code for h in ({}, {"Origin": "https://foe.example"})
    ] == [200, 403]
    assert call(server, Host="localhost:1").ok


def test_the_servers_lexicon_applies_unless_the_request_has_its_own(served):
    with Client(served.url, token=TOKEN) as client:
        stored, meant, own = (
            client.synthesize(text, model="emoq_tts", seed=0, lexicon=lexicon).seconds
            for text, lexicon in (
                ("Zork.", None),
                ("a rather long name.", None),
                ("Zork.", {"zork": "no"}),
            )
        )
    assert stored == meant > own

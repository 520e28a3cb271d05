"""Keys for teams: who may call, how much at once, and under which name it is counted."""

import json
import random
import signal
from contextlib import ExitStack

import numpy as np
import pytest
import requests
from helpers import metric, serving, tensors, wait_for
from tritonclient.grpc import InferenceServerClient, InferenceServerException

from affetto_client import Client, UnauthenticatedError, UnavailableError
from affetto_server.common.keys import digest_of, read_keys
from affetto_spec.errors import InvalidArgumentError

ANN, BOB, EVE = (f"{name}s-secret-key-0123" for name in ("ann", "bob", "eve"))
TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "keys.csv").write_text(f"name,key,max_requests\nTeam Ä,{ANN},\nbob,{BOB},2\n")
    options = "--models=emoq_tts,dualvc", f"--keys={folder}/keys.csv", "--doors=3"
    with serving(*options, log=folder / "log", AFFETTO_TOKEN=TOKEN) as running:
        yield running


def own_connection(served, number):
    """gRPC would share one connection among channels whose options are alike."""
    return InferenceServerClient(
        served.url, channel_args=[("grpc.primary_user_agent", str(number))]
    )


def test_each_protocol_counts_audio_under_the_keys_name_and_never_shows_the_key(served):
    bearer, text = {"authorization": f"Bearer {ANN}"}, np.array([b"Hello."], object)
    with InferenceServerClient(served.url) as stock:
        stock.infer("emoq_tts", tensors(TEXT=text), request_id="a", headers=bearer)
        for headers in ({}, {"authorization": f"Bearer {EVE}"}):
            with pytest.raises(InferenceServerException) as raised:
                stock.infer("emoq_tts", tensors(TEXT=text), headers=headers)
            assert raised.value.status() == "StatusCode.UNAUTHENTICATED"
    url, body = f"{served.gateway}/v1/audio/speech", {"input": "Hello."}
    assert requests.post(url, json=body, headers=bearer | {"X-Request-Id": "b"}).ok
    body = {
        "id": "c",
        "inputs": [{"name": "TEXT", "datatype": "BYTES", "shape": [1], "data": ["Hi"]}],
    }
    url = f"http://127.0.0.1:{served.http_port}/v2/models/emoq_tts/infer"
    assert requests.post(url, json=body, headers=bearer).json()["outputs"]
    with Client(served.url, token=TOKEN) as client:
        client.synthesize("Hello.", model="emoq_tts", request_id="d")
    lines = [served.logged(name)[0] for name in "abcd"]
    assert [line["key"] for line in lines] == ["Team Ä"] * 3 + ["default"]
    counted = metric(served.metrics_port, "affetto_key_audio_seconds_total", key="Team Ä")
    assert counted == pytest.approx(sum(line["audio_s"] for line in lines[:3]), abs=0.01)
    shown = served.log.read_text() + requests.get(f"http://127.0.0.1:{served.metrics_port}").text
    assert not [key for key in (ANN, BOB, EVE, TOKEN) if key in shown]


def test_a_keys_limit_holds_across_doors_and_protocols_and_spares_other_keys(served):
    with Client(served.url, token=BOB, retries=0) as bob:
        with ExitStack() as stack:
            for _ in range(2):
                stack.enter_context(bob.live()).send(np.zeros(256))
            for number in range(12):
                with (
                    own_connection(served, number) as stock,
                    pytest.raises(InferenceServerException, match="bob has its limit of 2"),
                ):
                    stock.infer("voices", [], headers={"authorization": f"Bearer {BOB}"})
            url, body = f"{served.gateway}/v1/audio/speech", {"input": "Hello."}
            answers = (
                requests.post(url, json=body, headers={"Authorization": f"Bearer {key}"})
                for key in (BOB, ANN)
            )
            assert [answer.status_code for answer in answers] == [503, 200]
            with pytest.raises(UnavailableError):
                bob.live().send(np.zeros(256))
        wait_for(lambda: not metric(served.metrics_port, "affetto_live_streams"))
        assert bob.synthesize("Hello.", model="emoq_tts").seconds
    assert (
        metric(served.metrics_port, "affetto_key_requests_total", key="bob", outcome="quota") == 14
    )


def test_sigusr1_adds_and_revokes_and_a_broken_file_changes_nothing(served):
    path = served.log.with_name("keys.csv")
    with Client(served.url, token=BOB) as bob, Client(served.url, token=EVE) as eve:
        path.write_text(f"name,key\neve,{EVE}\nshort,key\n")
        served.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: "keys were not loaded" in served.log.read_text())
        (stream := bob.live()).send(np.zeros(256))
        path.write_text(f"name,key\neve,{EVE}\n")
        served.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: "Serving 2 keys" in served.log.read_text(), 90)
        assert eve.voices()
        for call in (bob.voices, lambda: stream.send(np.zeros(256))):
            with pytest.raises(UnauthenticatedError):
                call()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (f"a,{ANN},0", "line 2: the limit must be"),
        (f"a,{ANN},1.000", "line 2: the limit must be"),
        (f"{ANN},a", "line 2: the key must be"),
        (f"{ANN},{ANN}", "the name holds the key"),
        (f"a,{ANN}\nb,{ANN}", "line 3 repeats the key of a"),
    ],
)
def test_a_bad_table_is_named_and_not_quoted(tmp_path, rows, cause):
    (tmp_path / "keys").write_text(f"name,key,max_requests\n{rows}\n")
    with pytest.raises(InvalidArgumentError, match=cause) as raised:
        read_keys(tmp_path / "keys", None)
    assert ANN not in str(raised.value)


def test_a_table_reads_alike_however_it_is_saved_and_an_empty_one_admits_nobody(tmp_path):
    chance, path = random.Random(0), tmp_path / "keys"
    for _ in range(50):
        columns = {"Name": "a b", "KEY": ANN, "max_requests": chance.choice(("3", "3.0", " 3"))}
        order, gap = chance.sample(list(columns), 3), chance.choice((",", ";", "\t"))
        lines = gap.join(order), gap.join(json.dumps(columns[name]) for name in order), ""
        path.write_text(
            chance.choice(("\n", "\r\n")).join(lines), chance.choice(("utf-8-sig", "utf-8"))
        )
        ((digest, key),) = read_keys(path, None).items()
        assert (digest, key.name, key.max_requests) == (digest_of(ANN), "a b", 3)
    path.write_text("name,key\n")
    assert read_keys(path, None) == {}

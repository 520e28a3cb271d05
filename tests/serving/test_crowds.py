"""Connections and calls that send nothing use up nobody else's room."""

import queue
import select
import socket
from contextlib import ExitStack, closing

import h2.connection
import h2.events
import numpy as np
import pytest
import requests
from helpers import AFFETTO, free_ports, serving, tensors, wait_for
from tritonclient.grpc import InferenceServerClient

from affetto_client import Client

FILES, CROWD, STRANGER = 512, 700, ("127.0.0.2", 0)
KEPT = FILES // 2
TONE = (0.2 * np.sin(np.arange(2560) / 9)).astype(np.float32)


@pytest.fixture(scope="module")
def cramped():
    """A server that may open fewer files than the crowd has connections, and its ports."""
    (wyoming,) = free_ports(1)
    command = ["prlimit", f"--nofile={FILES}", *AFFETTO]
    with serving("--models=emoq_tts,dualvc", f"--wyoming-port={wyoming}", command=command) as it:
        ports = {"gateway": it.gateway_port, "riva": it.riva_port, "wyoming": wyoming}
        yield it, ports | {"grpc": int(it.url.rpartition(":")[2])}


def connect(stack, port, source=STRANGER):
    return stack.enter_context(socket.create_connection(("127.0.0.1", port), 30, source))


def closed(connections):
    poll = select.poll()
    for connection in connections:
        poll.register(connection, select.POLLRDHUP)
    return len(poll.poll(0))


@pytest.mark.parametrize("protocol", ["grpc", "gateway", "riva", "wyoming"])
def test_silent_connections_cost_a_neighbour_nothing(cramped, protocol):
    (server, ports), answers = cramped, queue.Queue()
    with InferenceServerClient(server.url) as neighbour, ExitStack() as stack:
        neighbour.start_stream(lambda result, error: answers.put(error or result))
        wait_for(neighbour.is_server_ready)
        crowd = [connect(stack, ports[protocol]) for _ in range(CROWD)]
        wait_for(lambda: closed(crowd) >= CROWD - KEPT)
        assert closed(crowd[-KEPT // 2 :]) == 0
        neighbour.async_stream_infer("emoq_tts", tensors(TEXT=np.array([b"Hello."], object)))
        assert answers.get(timeout=60).as_numpy("AUDIO").any()
        speech = requests.post(f"{server.gateway}/v1/audio/speech", json={"input": "Hello."})
        assert speech.ok


def test_a_live_stream_outlasts_a_crowd_from_its_own_address(cramped):
    server, ports = cramped
    with Client(server.url, retries=0) as client, client.live() as stream, ExitStack() as stack:
        stream.send(TONE)
        crowd = [connect(stack, ports["grpc"], None) for _ in range(CROWD)]
        wait_for(lambda: closed(crowd) >= CROWD - KEPT)
        assert len(stream.send(TONE).samples) == len(TONE)


def test_silent_calls_on_one_connection_are_ended_with_the_cause(cramped):
    peer, ended = h2.connection.H2Connection(), {}
    path = "/inference.GRPCInferenceService/ModelStreamInfer"
    where = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "a"}
    peer.initiate_connection()
    for number in range(CROWD):
        peer.send_headers(2 * number + 1, list(where.items()))
    with closing(socket.create_connection(("127.0.0.1", cramped[1]["grpc"]), 30, STRANGER)) as line:
        line.sendall(peer.data_to_send())
        while len(ended) < CROWD - KEPT:
            data = line.recv(65536)
            assert data
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.ResponseReceived):
                    ended[event.stream_id] = dict(event.headers)
    assert ended[1][b"grpc-status"] == b"14"
    assert b"open and idle" in ended[1][b"grpc-message"]
    assert 2 * CROWD - 1 not in ended

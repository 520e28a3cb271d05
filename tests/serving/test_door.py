"""What the door does for stock clients, and for peers that speak gRPC badly."""

import asyncio
import json
import queue
import random
import socket
import struct
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import h2.connection
import h2.events
import numpy as np
import pytest
import requests
from helpers import SENTENCE, assert_same, metric, tensors, wait_for
from tritonclient.grpc import InferenceServerClient, InferenceServerException, service_pb2
from websockets.sync.client import connect

from affetto_client import Audio, messages
from affetto_server.common.channel import field_opening
from affetto_server.common.tickets import PARAMETER, Ticket
from affetto_server.door import rpc
from affetto_server.door.holdings import Holdings
from affetto_server.door.lobby import Lobby

SERVICE = "/inference.GRPCInferenceService/"
TONE = (0.2 * np.sin(np.arange(2560) / 9)).astype(np.float32)


@pytest.fixture
def stock(server):
    with InferenceServerClient(server.url) as client:
        yield client
        client.stop_stream(cancel_requests=True)


def text(words):
    return tensors(TEXT=np.array([words.encode()], object), SEED=np.array([0]))


def answers_of(stock, **options):
    answers = queue.Queue()
    stock.start_stream(lambda result, error: answers.put(error or result), **options)
    return lambda: answers.get(timeout=60)


class RawCall:
    """Sends what it is given, and gives the server no room beyond HTTP/2's first 64 KB."""

    def __init__(self, server, method, data):
        host, _, port = server.url.rpartition(":")
        self.socket = socket.create_connection((host, int(port)), timeout=30)
        self.h2 = h2.connection.H2Connection()
        self.h2.initiate_connection()
        where = {":method": "POST", ":scheme": "http", ":path": SERVICE + method, ":authority": "a"}
        self.h2.send_headers(1, [*where.items(), ("content-type", "application/grpc")])
        self.h2.send_data(1, data)
        self.socket.sendall(self.h2.data_to_send())

    def outcome(self):
        while True:
            for event in self.h2.receive_data(self.socket.recv(65536)):
                if isinstance(event, h2.events.StreamReset):
                    return 1, "reset"
                if b"grpc-status" in (headers := dict(getattr(event, "headers", ()))):
                    return int(headers[b"grpc-status"]), headers.get(b"grpc-message", b"").decode()

    def close(self):
        self.socket.close()


@pytest.mark.parametrize(
    ("model", "size"), [("emoq_tts", 3_000_000), ("dualvc", 400_000_000), ("other", 3_000_000)]
)
def test_a_request_is_refused_by_its_size_before_it_is_sent(server, model, size):
    opening = service_pb2.ModelInferRequest(model_name=model, id="x" * 200).SerializeToString()
    for method in ("ModelInfer", "ModelStreamInfer"):
        with closing(RawCall(server, method, struct.pack(">?I", False, size) + opening)) as call:
            status, message = call.outcome()
        assert (status, f"has {size} bytes; the limit is" in message) == (3, True)


def test_a_crowd_of_small_stalled_uploads_gives_way_to_a_new_one():
    async def crowd(listener):
        holdings, sizes = Holdings("uploads", 35_000), []

        async def receive(call):
            with holdings.share() as hold:
                await call.read(service_pb2.ModelInferRequest, hold=hold)
                sizes.append(call.message_bytes)

        def upload(stack, data):
            where = SimpleNamespace(url="{}:{}".format(*listener.getsockname()))
            return stack.enter_context(closing(RawCall(where, "ModelInfer", data)))

        message = service_pb2.ModelInferRequest(id="x" * 10_000).SerializeToString()
        whole = struct.pack(">?I", False, len(message)) + message
        async with rpc.serving({SERVICE + "ModelInfer": receive}, Lobby(100), listener, None):
            with ExitStack() as stack:
                stalled = []
                for _ in range(5):
                    stalled.append(upload(stack, whole[:-1]))
                    await asyncio.sleep(0.05)
                for call in stalled[2:]:
                    call.h2.send_data(1, whole[-1:])
                    call.socket.sendall(call.h2.data_to_send())
                return [await asyncio.to_thread(call.outcome) for call in stalled], sizes

    outcomes, sizes = asyncio.run(crowd(socket.create_server(("127.0.0.1", 0))))
    assert outcomes == [(1, "reset")] * 2 + [(0, "")] * 3
    assert len(sizes) == 3


def test_compressed_requests_are_taken_within_the_same_limits(stock):
    plain = stock.infer("emoq_tts", text("Hello.")).as_numpy("AUDIO")
    for algorithm in ("gzip", "deflate"):
        packed = stock.infer(
            "emoq_tts", text("Hello." + " " * 900), compression_algorithm=algorithm
        )
        assert_same(packed.as_numpy("AUDIO"), plain)
    with pytest.raises(InferenceServerException, match="unpacks to over the limit"):
        stock.infer("emoq_tts", text(" " * 3_000_000), compression_algorithm="gzip")


def test_a_stream_that_is_not_read_waits_and_ends_with_its_connection(server):
    request = messages.speech_request(
        "emoq_tts_stream", f"{SENTENCE} " * 150, {"request_id": "deaf-stock"}
    ).SerializeToString()

    def made():
        return metric(server.metrics_port, "affetto_audio_seconds_total", model="emoq_tts_stream")

    start, data = made(), struct.pack(">?I", False, len(request)) + request
    with closing(RawCall(server, "ModelStreamInfer", data)):
        wait_for(lambda: made() > start)
        while made() != (time.sleep(1) or made()):
            pass
    (line,) = server.logged("deaf-stock")
    assert (line["outcome"], line["output_bytes"] < 3_000_000) == ("cancelled", True)


def test_mangled_requests_get_an_error_of_their_own_and_break_nothing(server, client):
    chance, statuses = random.Random(0), set()
    live = messages.request("dualvc_stream", {"PCM": TONE[:8], "VOICE": "bdl"})
    messages.set_sequence(live, 7, True, True)
    samples = messages.speech_request("emoq_tts", "", {"speed": 1, "seed": 2}), live
    with grpc.insecure_channel(server.url) as channel:
        infer = channel.unary_unary(SERVICE + "ModelInfer")
        for _ in range(400):
            data = bytearray(chance.choice(samples).SerializeToString())
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.randbytes(1)
            try:
                infer(bytes(data), timeout=30)
            except grpc.RpcError as error:
                statuses.add(error.code().name)
    assert statuses == {"INVALID_ARGUMENT", "NOT_FOUND"}
    assert client.synthesize("Hello.", model="emoq_tts").seconds > 0.2
    assert "restarting" not in server.log.read_text()


def test_inner_models_are_hidden_and_public_ones_are_described(server, stock):
    for call in (stock.get_model_config, stock.get_model_metadata, lambda m: stock.infer(m, [])):
        with pytest.raises(InferenceServerException, match="unknown model") as raised:
            call("hifigan")
        assert raised.value.status() == "StatusCode.NOT_FOUND"
    assert [stock.is_model_ready(m) for m in ("hifigan", "dets_stream")] == [False, True]
    listed = {stats.name for stats in stock.get_inference_statistics().model_stats}
    assert {"dets", "voices"} <= listed
    assert not [name for name in listed if name.endswith(("coder", "gan", "sentence"))]
    for name, decoupled in (("dets", False), ("dets_stream", True), ("dualvc_stream", False)):
        config = stock.get_model_config(name).config
        assert (config.name, config.model_transaction_policy.decoupled) == (name, decoupled)
        assert stock.get_model_metadata(name).name == name
    assert stock.is_server_live()
    assert stock.get_server_metadata().name == "triton"
    with grpc.insecure_channel(server.url) as channel:
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"
    http = f"http://127.0.0.1:{server.http_port}/v2/models"
    assert [requests.get(f"{http}/{m}/config").status_code for m in ("hifigan", "dets")] == [
        404,
        200,
    ]


def test_unary_models_answer_a_stream_in_order_and_an_error_spares_the_rest(stock):
    answer = answers_of(stock)
    for name, words in enumerate((f"{SENTENCE} " * 3, "", "No.")):
        stock.async_stream_infer("emoq_tts", text(words), request_id=str(name))
    long, error, short = answer(), answer(), answer()
    assert (long.get_response().id, short.get_response().id) == ("0", "2")
    assert error.message() == "INVALID_ARGUMENT: TEXT is empty"
    assert short.get_response().parameters["triton_final_response"].bool_param


def test_two_streams_with_one_sequence_id_do_not_meet(server, client):
    with client.live() as stream:
        expected = Audio.join(stream.convert([TONE, TONE])).samples
    with ExitStack() as stack:
        ours, theirs = (stack.enter_context(InferenceServerClient(server.url)) for _ in range(2))
        our_answer, their_answer = answers_of(ours), answers_of(theirs)
        ours.async_stream_infer(
            "dualvc_stream", tensors(PCM=TONE), sequence_id=1, sequence_start=True
        )
        first = our_answer()
        theirs.async_stream_infer("dualvc_stream", tensors(PCM=-TONE), sequence_id=1)
        assert "is not live" in their_answer().message()
        ours.async_stream_infer(
            "dualvc_stream", tensors(PCM=TONE), sequence_id=1, sequence_end=True
        )
        heard = np.concatenate([answer.as_numpy("AUDIO") for answer in (first, our_answer())])
    np.testing.assert_allclose(heard, expected, atol=1e-4)


@pytest.mark.parametrize("politely", [False, True])
def test_live_sockets_that_hang_up_free_their_slots_at_once(server, politely):
    url = f"ws://127.0.0.1:{server.gateway_port}/v1/audio/conversions/stream"
    for _ in range(40):  # There are 32 slots.
        with connect(url, proxy=None) as peer:
            peer.send(json.dumps({"type": "start"}))
            assert json.loads(peer.recv(30))["type"] == "ready"
            peer.send(bytes(1024))
            if not politely:
                peer.socket.shutdown(socket.SHUT_RDWR)
    wait_for(lambda: not metric(server.metrics_port, "affetto_live_streams"), 5)


def test_a_caller_cannot_write_its_own_ticket(server, stock):
    forged = Ticket("someone", probe=True).signed("0" * 32)
    stock.infer("emoq_tts", text("No."), request_id="forged", parameters={PARAMETER: forged})
    assert server.logged("forged")[0]["key"] is None
    assert Ticket.verified(forged, "1" * 32) == Ticket()
    assert Ticket.verified(forged, "0" * 32) == Ticket("someone", probe=True)


def test_a_field_is_framed_as_protobuf_frames_it():
    for size in (0, 1, 127, 128, 16_383, 16_384, 3_000_000):
        whole = service_pb2.ModelInferResponse(raw_output_contents=[bytes(size)])
        assert field_opening(6, size) + bytes(size) == whole.SerializeToString()

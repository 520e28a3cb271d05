"""Text in fragments, the WebSockets and Riva's API, with their own clients."""

import json
import queue

import grpc
import numpy as np
import pytest
import riva.client
from helpers import SENTENCE, assert_same, metric, wait_for
from riva.client.proto import riva_tts_pb2
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from affetto_client import FLUSH, Audio, InvalidArgumentError
from affetto_server.gateway import sockets

REPLY = "Your order has left the depot. It cost $7.50 in all, with tax. Please be home by noon."
FRAGMENTS = [REPLY[at : at + 4] for at in range(0, len(REPLY), 4)]


def pcm(data):
    return np.frombuffer(data, "<i2") / np.float32(32768)


def test_speech_starts_before_half_of_the_text_and_keeps_one_clock(client, judges):
    sent = []
    chunks = client.stream((sent.append(x) or x for x in FRAGMENTS), model="emoq_tts", words=True)
    first = next(chunks)
    assert len(sent) < len(FRAGMENTS) / 2
    audio = Audio.join([first, *chunks])
    assert [REPLY[word["start"] : word["end"]] for word in audio.words] == REPLY.split()
    times = [word[key] for word in audio.words for key in ("start_s", "end_s")]
    assert times == sorted(times)
    assert audio.seconds - 0.6 < times[-1] <= audio.seconds
    assert "7.50" in judges.transcribe([audio])[0]


def test_a_flush_speaks_now_and_the_parts_make_one_file(client):
    def fragments():
        yield from ("One moment", FLUSH)
        assert heard
        yield from ("...", FLUSH, " Done.")

    heard = []
    for chunk in client.stream(fragments(), model="emoq_tts", format="opus"):
        heard.append(chunk.encoded)
    assert b"".join(heard).count(b"OpusHead") == 1
    assert 1.2 < Audio.decode(b"".join(heard), 16000, "it", 9).seconds < 4


def test_a_fragment_that_is_not_text_is_named(client):
    with pytest.raises(InvalidArgumentError, match="not NoneType"):
        list(client.stream(["Hello", None, " there."]))


def opened(server, path, **start):
    socket = connect(f"ws://127.0.0.1:{server.gateway_port}/v1/audio/{path}/stream", proxy=None)
    socket.send(json.dumps({"type": "start", **start}))
    return socket


def until(socket, kind):
    audio, events = b"", []
    while not events or events[-1]["type"] != kind:
        if isinstance(message := socket.recv(60), bytes):
            audio += message
        else:
            events.append(json.loads(message))
    return pcm(audio), events


def test_the_speech_socket_flushes_cancels_and_ends(server, client):
    def send(kind, **fields):
        socket.send(json.dumps({"type": kind, **fields}))

    with opened(server, "speech", voice="emma", seed=1, timestamps=True) as socket:
        assert until(socket, "ready")[1][0]["sample_rate"] == 24000
        for fragment in FRAGMENTS:
            send("text", text=fragment)
        send("flush")
        audio, events = until(socket, "flushed")
        expected = Audio.join(client.stream(FRAGMENTS, model="emoq_tts", voice="emma", seed=1))
        assert_same(audio, expected.samples)
        assert [w["text"] for event in events[:-1] for w in event["words"]] == REPLY.split()

        send("text", text=f"{SENTENCE} " * 500)
        socket.recv(60)
        send("cancel")
        assert len(until(socket, "cancelled")[0]) < 60 * 24000
        wait_for(lambda: not metric(server.metrics_port, "affetto_in_flight"), 5)
        send("end", text="Bye.")
        assert 0.2 < len(until(socket, "done")[0]) / 24000 < 1.5


def test_the_speech_socket_changes_its_voice_between_utterances(server, client):
    def expected(text, **options):
        return Audio.join(client.stream([text], model="emoq_tts", seed=1, **options)).samples

    def send(*messages):
        for kind, fields in messages:
            socket.send(json.dumps({"type": kind, **fields}))

    first = {"voice": "emma", "emotion": "sad", "intensity": 0.3}
    with opened(server, "speech", seed=1, **first) as socket:
        send(("text", {"text": "It is gone"}), ("update", {"voice": "eric.angry"}))
        send(("flush", {"text": "Find it!"}))
        assert_same(until(socket, "updated")[0], expected("It is gone", **first))
        assert_same(until(socket, "flushed")[0], expected("Find it!", voice="eric.angry"))
        send(("text", {"text": f"{SENTENCE} " * 50}), ("update", {"emotion": "happy"}))
        send(("cancel", {}), ("flush", {"text": "There!"}))
        until(socket, "cancelled")
        assert_same(until(socket, "flushed")[0], expected("There!", voice="eric.happy"))
        send(("update", {"sample_rate": 8000}))
        assert until(socket, "error")[1][0]["error"]["param"] == "sample_rate"


def test_riva_speaks_a_whole_sentence_without_waiting_for_the_next(service):
    texts = queue.SimpleQueue()
    messages = (riva_tts_pb2.SynthesizeSpeechRequest(text=text) for text in iter(texts.get, None))
    texts.put("Your total is $45.")
    assert next(service.stub.SynthesizeOnline(messages, timeout=30)).audio
    texts.put(None)


def test_the_conversion_socket_equals_the_live_client(server, client, recording):
    data = Audio.decode(recording, 48000, "it", 10).pcm16()
    with opened(server, "conversions", voice="bdl", sample_rate=48000) as socket:
        for at in range(0, len(data), 9001):
            socket.send(data[at : at + 9001])
        socket.send('{"type": "end"}')
        audio, _ = until(socket, "done")
    with client.live(voice="bdl", sample_rate=48000) as stream:
        assert_same(audio, Audio.join(stream.convert([pcm(data)])).samples)


def test_bad_silent_and_vanishing_peers_hold_nothing(server):
    def live():
        return metric(server.metrics_port, "affetto_live_streams")

    with opened(server, "conversions") as silent, opened(server, "conversions") as vanishing:
        until(silent, "ready"), until(vanishing, "ready")
        assert live() == 2
        vanishing.socket.shutdown(2)
        wait_for(lambda: live() == 1, 5)
        with opened(server, "speech", voice="nobody") as bad:
            assert "nobody" in until(bad, "error")[1][0]["error"]["message"]
            with pytest.raises(ConnectionClosed):
                bad.recv(5)
        with pytest.raises(InvalidStatus, match="403"):
            connect(
                f"ws://127.0.0.1:{server.gateway_port}/v1/audio/speech/stream",
                origin="http://foe",
                proxy=None,
            )
        assert f"{sockets.LIVE_IDLE_S:g} s" in until(silent, "error")[1][0]["error"]["message"]
    wait_for(lambda: live() == 0, 2)


@pytest.fixture(scope="module")
def service(server):
    return riva.client.SpeechSynthesisService(riva.client.Auth(uri=f"127.0.0.1:{server.riva_port}"))


def test_riva_synthesizes_with_an_emotion_a_dictionary_and_offsets(service, client):
    answer = service.synthesize(
        "Ask Nguyen now.",
        "eric.angry",
        custom_dictionary={"Nguyen": "wɪn"},
        custom_configuration={"seed": 2},
        enable_word_time_offsets=True,
    )
    options = {"voice": "eric", "emotion": "angry", "seed": 2, "lexicon": {"Nguyen": "/wɪn/"}}
    expected = client.synthesize("Ask Nguyen now.", model="emoq_tts", output_rate=22050, **options)
    assert_same(pcm(answer.audio), expected.samples)
    assert [word.word for word in answer.meta.words] == ["Ask", "Nguyen", "now."]
    assert 0 <= 1000 * expected.seconds - answer.meta.words[-1].end_time < 500
    assert 0 < len(service.synthesize("...").audio) < 22050


@pytest.mark.parametrize(
    ("encoding", "start"),
    [("FLAC", b"fLaC"), ("OGGOPUS", b"OggS"), ("ALAW", b"\xd5"), ("MULAW", b"\xff")],
)
def test_riva_streams_each_encoding(service, encoding, start):
    options = {"encoding": riva.client.AudioEncoding.Value(encoding), "sample_rate_hz": 8000}
    audio = b"".join(r.audio for r in service.synthesize_online(["Hel", "lo there."], **options))
    assert audio.startswith(start)
    assert 1000 < len(audio) < 24000


def test_riva_speaks_while_text_is_still_coming(service):
    texts = queue.SimpleQueue()
    messages = (riva_tts_pb2.SynthesizeSpeechRequest(text=text) for text in iter(texts.get, None))
    responses = service.stub.SynthesizeOnline(messages, timeout=60)
    texts.put(REPLY[:36])
    assert next(responses).audio
    texts.put(None)
    assert sum(len(response.audio) for response in responses) > 48000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"voice_name": "nobody"}, "give one of"),
        ({"voice_name": "heart.smug"}, "'smug' is unknown"),
        ({"language_code": "de-DE"}, "'de-DE', but"),
        ({"custom_configuration": {"exaggeration": 2}}, "exaggeration"),
        ({"sample_rate_hz": 1}, "OUTPUT_RATE"),
    ],
    ids=str,
)
def test_what_riva_cannot_honour_is_named(service, options, cause):
    with pytest.raises(grpc.RpcError, match=cause) as raised:
        service.synthesize("Hello.", **options)
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT

"""The gateway, through OpenAI's own client."""

import base64
import io
import json
import wave

import numpy as np
import openai
import pytest
import requests
import soundfile
from helpers import SENTENCE, assert_same, serving

from affetto_client import Audio


@pytest.fixture(scope="module")
def api(server):
    with openai.OpenAI(
        base_url=f"http://127.0.0.1:{server.gateway_port}/v1", api_key="none"
    ) as api:
        yield api


def samples(pieces):
    return np.frombuffer(b"".join(pieces), "<i2") / 32768


def speak(api, create=None, **options):
    options = {"model": "tts-1", "voice": "alloy", "input": SENTENCE} | options
    return (create or api.audio.speech).create(**options)


@pytest.mark.parametrize("name", [None, "opus", "aac", "flac", "wav"])
def test_each_of_openais_formats_plays(api, name):
    response = speak(
        api, response_format=name or openai.omit, model="gpt-4o-mini-tts", voice="onyx"
    )
    assert response.response.headers["content-type"].startswith("audio/")
    assert 2.5 < Audio.decode(response.content, 16000, "it", 10).seconds < 6


def test_streamed_pcm_is_24_khz_with_the_emotion(api, client):
    ours = {"emotion": "angry", "intensity": 0.9, "seed": 1}
    expected = client.synthesize(
        SENTENCE, model="emoq_tts", voice="heart", format="pcm", output_rate=24000, **ours
    )
    options = {"response_format": "pcm", "extra_body": ours}
    with speak(api, api.audio.speech.with_streaming_response, **options) as response:
        assert response.headers["transfer-encoding"] == "chunked"
        assert_same(samples(response.iter_bytes()), samples([expected.encoded]))
    lines = speak(api, stream_format="sse", **options).text.split("\n\n")[:-1]
    *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines)
    assert len(deltas) > 1
    heard = samples(base64.b64decode(event["audio"]) for event in deltas)
    assert_same(heard, samples([expected.encoded]))
    assert done["type"] == "speech.audio.done"


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"input": ""}, openai.BadRequestError, "TEXT is empty"),
        ({"input": 5}, openai.BadRequestError, "input: "),
        ({"input": "a" * 9_000_000}, openai.APIStatusError, "size"),
        ({"voice": "nobody"}, openai.BadRequestError, "'nobody' is unknown"),
        ({"speed": 5}, openai.BadRequestError, "SPEED is 5"),
        ({"response_format": "wma"}, openai.BadRequestError, "'wma' is unknown"),
        ({"extra_body": {"pitch": 2}}, openai.BadRequestError, "pitch: "),
        ({"model": "nothing"}, openai.NotFoundError, "'nothing' is unknown"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_errors_have_openais_shape(api, options, kind, cause):
    with pytest.raises(kind) as raised:
        speak(api, **options)
    assert cause in raised.value.body["message"]
    assert raised.value.type == "invalid_request_error"


def test_models_are_listed(api):
    assert {"dets", "dualvc"} <= {model.id for model in api.models.list()}


def test_the_catalogue_lists_voices_and_the_description_matches_the_requests(server):
    assert {"id": "emma", "name": "emma"} in requests.get(
        f"{server.gateway}/v1/audio/voices"
    ).json()["voices"]
    described = requests.get(f"{server.gateway}/openapi.json").json()
    assert described["components"]["schemas"]["Speech"]["required"] == ["input"]
    for path, methods in described["paths"].items():
        (method,) = methods
        assert requests.request(method, server.gateway + path).status_code in (200, 400)


@pytest.mark.parametrize(
    ("instructions", "emotion"),
    [
        ("None", None),
        ("Speak in a cheerful and positive tone.", "happy"),
        ("Don't sound angry.", None),
    ],
)
def test_instructions_give_an_emotion_only_if_they_ask_for_one(api, instructions, emotion):
    options = {
        "input": "Here it is.",
        "response_format": "pcm",
        "voice": {"id": "emma"},
        "speed": 4,
    }
    instructed = speak(api, instructions=instructions, extra_body={"seed": 0}, **options)
    named = speak(api, extra_body={"seed": 0, "emotion": emotion}, **options)
    assert_same(samples([instructed.content]), samples([named.content]))


def test_saved_files_state_their_length_and_nothing_to_say_is_silence(api):
    wav, flac = (io.BytesIO(speak(api, response_format=f).content) for f in ("wav", "flac"))
    with wave.open(wav) as file:
        assert 2 < file.getnframes() / file.getframerate() < 6
    assert 2 < len(soundfile.read(flac)[0]) / 24000 < 6
    silence = samples([speak(api, input="...", response_format="pcm").content])
    assert (len(silence), silence.any()) == (2400, False)


def test_a_reference_picks_its_model_and_events_carry_words_and_usage(server, api, recording):
    ours = {"reference": base64.b64encode(recording).decode(), "timestamps": True}
    answer = speak(api, stream_format="sse", extra_body=ours)
    events = [json.loads(line.removeprefix("data: ")) for line in answer.text.split("\n\n")[:-1]]
    assert [w["text"] for event in events for w in event.get("words", [])] == SENTENCE.split()
    assert events[-1]["usage"]["total_tokens"] > events[-1]["usage"]["input_tokens"] > 0
    assert server.logged(answer.response.headers["x-request-id"])[0]["model"] == "diemo_tts_stream"


def test_a_failure_in_mid_stream_cuts_the_connection(server):
    with serving("--models=emoq_tts") as served:
        body = {"input": f"{SENTENCE} " * 150, "response_format": "pcm"}
        with requests.post(f"{served.gateway}/v1/audio/speech", json=body, stream=True) as answer:
            pieces = answer.iter_content(4096)
            next(pieces)
            served.triton.kill()
            with pytest.raises(requests.RequestException):
                list(pieces)


def test_only_a_reference_may_make_a_body_large(server):
    def refusal(**fields):
        body = {"input": "Hi", **fields}
        answer = requests.post(f"{server.gateway}/v1/audio/speech", json=body)
        return answer.status_code, answer.json()["error"]["message"]

    status, message = refusal(reference=base64.b64encode(bytes(50_000_001)).decode())
    assert (status, "REFERENCE has 50000001 bytes" in message) == (400, True)
    status, message = refusal(reference="AAAA", intensity=[1] * 3_000_000)
    assert (status, "less any reference" in message) == (413, True)

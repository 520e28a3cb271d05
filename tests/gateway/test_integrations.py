"""Pipecat, LiveKit, Wyoming and Node, as the docs show them, on a server with a key."""

import asyncio
import json
import os
import random
import re
import shutil
import socket
import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import requests
import riva.client
from helpers import SENTENCE, affetto, assert_same, free_ports, serving, wait_for
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeVoice,
)

from affetto_client import FLUSH, Audio, Client, InvalidArgumentError
from affetto_frontend.audio.voices import Voice
from affetto_server.gateway.voices import resolve, speaking
from affetto_spec.shared import timbre
from affetto_spec.shared.blends import blend_in

ROOT, KEY = Path(__file__).parents[2], "a-key-for-the-tests"
HEADERS = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp("voices"), free_ports(1)
    Voice("heart", 250, timbre.UNCHANGED).save(folder / "anna.safetensors")
    options = f"--voices={folder}", "--voice-alias=Shimmer=anna.sad", f"--wyoming-port={port}"
    with serving("--models=emoq_tts", *options, log=folder / "log", AFFETTO_TOKEN=KEY) as served:
        served.wyoming_port = port
        yield served


@pytest.fixture(scope="module")
def own(keyed):
    with Client(keyed.url, token=KEY) as client:
        yield client


def example(keyed, heading):
    """Run the page's code under this heading, and return what it defines."""
    page = (ROOT / "docs/integrations.md").read_text().partition(f"## {heading}\n")[2]
    code = re.search(r"(?s)```python\n(.*?)```", page)[1].replace("the key", KEY)
    ports = {"50051": keyed.riva_port, "8080": keyed.gateway_port, "10200": keyed.wyoming_port}
    exec(re.sub("|".join(ports), lambda port: str(ports[port[0]]), code), defined := {})
    return defined


def pcm(data, rate=24000):
    return Audio(np.frombuffer(data, "<i2") / np.float32(32768), rate)


async def through_pipecat(service, reply):
    """Send a reply as a language model's tokens, and return the audio."""
    from pipecat.frames import frames
    from pipecat.tests.utils import run_test

    tokens = map(frames.LLMTextFrame, re.findall(r"\s*\S+", reply))
    sent = frames.LLMFullResponseStartFrame(), *tokens, frames.LLMFullResponseEndFrame()
    down, up = await run_test(service, frames_to_send=sent, start_timeout=60)
    assert not [frame for frame in up if isinstance(frame, frames.ErrorFrame)]
    chunks = [frame for frame in down if isinstance(frame, frames.TTSAudioRawFrame)]
    return pcm(b"".join(chunk.audio for chunk in chunks), chunks[0].sample_rate)


def test_pipecat_and_livekit_speak_with_their_defaults(keyed, judges):
    async def speak():
        pipecat, livekit = example(keyed, "Pipecat"), example(keyed, "LiveKit")
        assert "emoq_tts.emma.sad" in livekit["over_riva"].list_voices()["en-US"]["voices"]
        clips = []
        for name, text in zip(("over_riva", "over_http"), texts[::2], strict=True):
            clips.append(await through_pipecat(pipecat[name], text))
            frame = await livekit[name].synthesize(SENTENCE).collect()
            clips.append(pcm(bytes(frame.data), frame.sample_rate))
            await livekit[name].aclose()
        return clips

    texts = ["Thank you for waiting. How can I help?", SENTENCE, "Please hold the line.", SENTENCE]
    clips = asyncio.run(speak())
    assert min(clip.seconds for clip in clips) > 0.8
    assert judges.wer_percent(texts, clips) < 15


@pytest.mark.parametrize("settings", [{}, {"flush": "true", "chunk_len_threshold": "40"}])
def test_pipecats_stripped_sentences_keep_their_words(keyed, own, settings):
    from pipecat.services.nvidia.tts import NvidiaTTSService

    async def speak():
        chosen = NvidiaTTSService.Settings(
            synthesis_mode="stitched", custom_configuration={"seed": "1", **settings}
        )
        address = f"127.0.0.1:{keyed.riva_port}"
        service = NvidiaTTSService(server=address, use_ssl=False, api_key=KEY, settings=chosen)
        return await through_pipecat(service, " ".join(sentences))

    sentences = ["Your total is $45.", "12 items are in the cart."]
    if not settings:  # Pipecat cuts this one at a space.
        sentences.append("We walked " + "on and on " * 21 + "all night.")
    parts = [piece for sentence in sentences for piece in (sentence + " ", FLUSH)]
    expected = Audio.join(own.stream(parts, model="emoq_tts", voice="heart", seed=1))
    assert_same(asyncio.run(speak()).samples, expected.samples)


def test_a_caller_with_no_key_is_shown_only_the_stock_voices(keyed):
    url = f"{keyed.gateway}/v1/audio/voices"
    shown = requests.get(url).json()
    assert {"id": "emma", "name": "emma"} in shown.pop("voices")
    assert (shown, "anna" in requests.get(url).text) == ({}, False)
    assert "anna" in requests.get(url, headers=HEADERS).text
    for wrong in ("Bearer wrong", "Bearer"):
        assert requests.get(url, headers={"Authorization": wrong}).status_code == 401
    service = riva.client.SpeechSynthesisService(
        riva.client.Auth(uri=f"127.0.0.1:{keyed.riva_port}")
    )
    question = riva.client.proto.riva_tts_pb2.RivaSynthesisConfigRequest()
    assert "anna" not in str(service.stub.GetRivaSynthesisConfig(question))
    known = service.stub.GetRivaSynthesisConfig(
        question, metadata=[("authorization", f"Bearer {KEY}")]
    )
    assert "anna.sad" in str(known)
    with pytest.raises(Exception, match="UNAUTHENTICATED"):
        service.synthesize("Hello.")


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("EMMA.Happy", "emma.happy"),
        ("emoq_tts.anna.sad", "anna.sad"),
        ("eric-angry", "eric.angry"),
        ("nova.happy", "jessica.happy"),
        ("ash", "anna.sad"),
        ("Ash.happy", "anna.happy"),
        ("Magpie-Multilingual.EN-US.Aria", "heart"),
        ("Magpie-Multilingual.EN-US.Leo.Angry", "michael.angry"),
        ("Magpie-Multilingual.EN-US.Mia.PleasantSurprised", "emma"),
        ("English-US.Male-1", "michael"),
        ("English-US-RadTTS.Female-Fearful", "heart.fear"),
        ("bf_emma", "emma"),
        ("am_adam(2)+af_sky(1)", "michael(2.0)+heart(1.0)"),
        ("Emma:0.25,ash.sad", "anna(1.0)+emma(0.25).sad"),
        ("af_anna", "heart"),
    ],
)
def test_what_a_voices_name_means(own, name, meant):
    named = resolve(name, speaking(own.voices()["models"]), {"ash": "anna.sad"})
    assert ".".join(filter(None, (named.voice, named.emotion))) == meant


def test_any_name_gives_a_served_voice_or_an_error(own):
    models, generator = speaking(own.voices()["models"]), random.Random(0)
    parts = "emma", "emoq_tts", "af_sky", "Magpie-X", "ash", "sad", "EN-US", *".-+(", "", "\n"
    voices = set()
    for _ in range(2000):
        name = "".join(generator.choices(parts, k=generator.randint(1, 5)))
        try:
            voice = resolve(name, models, {"ash": "anna"}).voice
            voices.update(blend_in(voice, "VOICE") if voice else [None])
        except InvalidArgumentError:
            voices.add("refused")
    assert voices == {"emma", "heart", "anna", None, "refused"}


def test_one_spelling_and_an_alias_work_on_each_interface(keyed, own):
    spelt = {"model": "emoq_tts", "seed": 1}
    expected = own.synthesize(
        "Go on.", voice="anna", emotion="sad", format="mulaw", **spelt
    ).encoded
    assert own.synthesize("Go on.", voice="anna.sad", format="ulaw", **spelt).encoded == expected
    for voice in ("anna.sad", "shimmer"):
        body = {"input": "Go on.", "voice": voice, "response_format": "ulaw", "seed": 1}
        answer = requests.post(f"{keyed.gateway}/v1/audio/speech", json=body, headers=HEADERS)
        assert np.mean(np.frombuffer(answer.content, "u1") == np.frombuffer(expected, "u1")) > 0.99


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--voice-alias=alloy=nobody", "'nobody' is unknown"),
        ("--voice-alias=alloy=emma.smug", "smug"),
        ("--wyoming-port=1 --host=0.0.0.0", "--allow-anonymous"),
    ],
)
def test_serve_refuses_a_dangling_alias_and_an_open_wyoming_port(option, cause):
    ports = "--grpc-port=0", "--gateway-port=0", "--metrics-port=0"
    environment = os.environ | {"AFFETTO_TOKEN": KEY}
    done = affetto("serve", "--models=emoq_tts", *ports, *option.split(), env=environment)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_wyoming_speaks_with_its_defaults(keyed, judges, tmp_path):
    with chdir(tmp_path):
        example(keyed, "Home Assistant")
    heard = pcm((tmp_path / "door.pcm").read_bytes())
    assert judges.wer_percent(["The front door is open."], [heard]) <= 20
    wait_for(lambda: '"key": "wyoming"' in keyed.log.read_text())


def test_wyoming_lists_voices_and_speaks_streamed_text_once(keyed):
    async def converse():
        async with AsyncTcpClient("127.0.0.1", keyed.wyoming_port) as client:

            async def exchange(last, *sent):
                for message in sent:
                    await client.write_event(message.event())
                events = [await client.read_event()]
                while events[-1].type != last:
                    events.append(await client.read_event())
                return events

            (program,) = Info.from_event((await exchange("info", Describe()))[0]).tts
            assert program.supports_synthesize_streaming
            assert {"emma", "anna.sad"} <= {voice.name for voice in program.voices}
            start, text = SynthesizeStart(SynthesizeVoice("anna.sad")), f"{SENTENCE} It is"
            events = await exchange("audio-chunk", start, SynthesizeChunk(text))
            rest = SynthesizeChunk(" late."), Synthesize(f"{text} late."), SynthesizeStop()
            events += await exchange("synthesize-stopped", *rest)
            assert (events[0].type, events[-2].type) == ("audio-start", "audio-stop")
            assert 3.5 < pcm(b"".join(event.payload or b"" for event in events)).seconds < 7.5
            (refusal,) = await exchange("error", Synthesize("Hi", SynthesizeVoice("nobody")))
            assert "nobody" in refusal.data["text"]

    asyncio.run(asyncio.wait_for(converse(), 120))


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "synthesize", "data_length": 10**9}, "over the limit"),
        ({"type": "synthesize", "data": {"text": 7}}, "text: "),
        ({"type": "synthesize", "data": 7}, "must be an object"),
        ([], "not a Wyoming event"),
    ],
    ids=str,
)
def test_a_bad_wyoming_event_is_named(keyed, event, cause):
    with socket.create_connection(("127.0.0.1", keyed.wyoming_port), 30) as peer:
        peer.sendall(json.dumps(event).encode() + b"\n")
        assert cause in peer.makefile().read()


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on the PATH")
def test_the_node_example_speaks(keyed, tmp_path):
    shutil.copytree(ROOT / "examples/node", tmp_path, dirs_exist_ok=True)
    install = (
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "--no-update-notifier",
    )
    for command in (install, ("node", "say.js", keyed.url, SENTENCE)):
        environment = os.environ | {"AFFETTO_TOKEN": KEY}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    assert 2 < Audio.decode((tmp_path / "out.mp3").read_bytes(), 16000, "it", 9).seconds < 5

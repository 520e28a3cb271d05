"""Languages through every door, on the bundled network with three voices added to it."""

import json
import shutil

import grpc
import pytest
import requests
import riva.client
from helpers import affetto, assert_same, metric, serving, wait_for
from playwright.sync_api import expect, sync_playwright
from riva.client.proto import riva_tts_pb2
from safetensors.numpy import load_file, save_file

from affetto_client import Audio, Client
from affetto_models.catalogue import FORMAT_VERSION, bundled, read_header
from affetto_spec.errors import InvalidArgumentError

SPANISH = "Su pedido llegará mañana a las 3."


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    config = read_header(bundled("emoq_tts")).config
    inventory, path = config["inventory"], tmp_path_factory.mktemp("w") / "emoq_tts.safetensors"
    rows = inventory["voices"]
    inventory["voices"] = {name: rows[name] for name in ("heart", "michael")}
    inventory["voices"] |= {"ana": rows["emma"], "luis": rows["liam"], "zoe": rows["jessica"]}
    inventory["languages"] = {"ana": "es", "luis": "es", "zoe": "fr"}
    header = {"format": FORMAT_VERSION, "model": "emoq_tts", "config": config}
    save_file(load_file(bundled("emoq_tts")), path, {"affetto": json.dumps(header)})
    with serving(
        "--models", "emoq_tts", "--checkpoint", path, log=path.with_name("log")
    ) as running:
        yield running


@pytest.fixture(scope="module")
def polyglot(own):
    with Client(own.url) as connected:
        yield connected


def say(client, text, **options):
    return client.synthesize(text, model="emoq_tts", seed=1, **options)


def test_the_text_or_the_language_picks_the_default_voice(own, polyglot):
    wanted = say(polyglot, "Su pedido llegará mañana a las tres.", voice="ana")
    for options in ({}, {"language": "es"}, {"preferred_voice": "heart"}):
        assert_same((audio := say(polyglot, SPANISH, **options)).samples, wanted.samples)
        assert audio.language == "es"
    assert say(polyglot, "Hola.").language == "en"
    assert metric(own.metrics_port, "affetto_language_requests_total", language="es") >= 4
    wait_for(lambda: own.log.read_text().count('"voice": "ana"') >= 4)
    assert polyglot.voices()["models"]["emoq_tts"]["languages"]["zoe"] == "fr"


def test_a_voice_or_a_model_that_lacks_the_language_says_so(polyglot, client):
    with pytest.raises(InvalidArgumentError, match="heart speaks English; name ana or luis"):
        say(polyglot, SPANISH, voice="heart")
    with pytest.raises(InvalidArgumentError, match="Spanish, but dets speaks only English"):
        client.synthesize(SPANISH, model="dets")
    with pytest.raises(InvalidArgumentError, match="send one"):
        say(polyglot, SPANISH, voice="ana", preferred_voice="ana")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (f"¡Hola! {SPANISH} Vale. This is what the shop wrote to us about it. Adiós.", "es"),
        (f"Hi! That is all for today. {SPANISH} Bye.", "en"),
    ],
)
def test_a_stream_keeps_the_language_that_it_opens_in(polyglot, text, language):
    chunks = list(polyglot.stream(iter(text), model="emoq_tts", seed=1))
    told = [chunk.language for chunk in chunks if chunk.language]
    assert len(told) > 2
    assert set(told) == {language}


def test_a_stream_in_a_named_voice_is_checked_past_a_short_opening(polyglot):
    with pytest.raises(InvalidArgumentError, match="heart speaks English"):
        list(polyglot.stream(iter(f"¡Hola! {SPANISH}"), model="emoq_tts", voice="heart"))


def test_openais_voices_speak_every_language(own, polyglot):
    def post(**fields):
        body = {"input": SPANISH, "response_format": "pcm", "seed": 1, **fields}
        return requests.post(f"{own.gateway}/v1/audio/speech", json=body)

    assert post(voice="onyx").content == post(voice="luis").content != post(voice="ana").content
    assert post(voice="alloy", language="fr").content == post(voice="zoe", language="fr").content
    assert post(voice="em_santa", input="3").content == post(voice="luis", input="tres").content
    refused = post(voice="alloy", input="Ihre Bestellung kommt morgen um drei Uhr.")
    assert (refused.status_code, "German" in refused.text) == (400, True)


def test_riva_lists_and_takes_each_language(own, polyglot):
    theirs = riva.client.SpeechSynthesisService(riva.client.Auth(uri=f"127.0.0.1:{own.riva_port}"))
    configs = theirs.stub.GetRivaSynthesisConfig(riva_tts_pb2.RivaSynthesisConfigRequest())
    listed = {
        c.parameters["language_code"]: c.parameters["subvoices"] for c in configs.model_config
    }
    assert list(listed) == ["en-US", "es-ES", "fr-FR"]
    assert "luis.sad" in listed["es-ES"]
    assert "heart" not in listed["es-ES"]

    def length(text, **options):
        options |= {"sample_rate_hz": 16_000, "custom_configuration": {"seed": "1"}}
        return len(theirs.synthesize(text, **options).audio) // 2

    wanted = say(polyglot, "A las tres.", voice="ana", output_rate=16_000)
    assert length("A las 3.", language_code="es-US") == len(wanted.samples)
    assert length("A las 3.", voice_name="ana", language_code="en-US") == len(wanted.samples)
    with pytest.raises(grpc.RpcError, match="seems to be in Spanish"):
        length(SPANISH, language_code="en-US")


def test_the_command_line_and_a_batch_take_a_language(own, polyglot, tmp_path):
    (tmp_path / "rows.csv").write_text("output,text,language,seed\nrow,3,French,1\n")
    affetto("say", "--batch", tmp_path / "rows.csv", "-o", tmp_path, "--url", own.url)
    affetto("say", "3", "--language=fr", "--seed=1", "-o", tmp_path / "said.wav", "--url", own.url)
    wanted = say(polyglot, "trois", voice="zoe")
    for name in ("row.wav", "said.wav"):
        made = Audio.decode((tmp_path / name).read_bytes(), wanted.sample_rate, name, 10)
        assert len(made.samples) == len(wanted.samples)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_detects_a_language_or_offers_its_voices(own):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(own.gateway)
        voices = page.locator("#speak [name=voice] option")
        expect(voices).to_have_count(5, timeout=60_000)
        page.fill("#speak [name=input]", SPANISH)
        page.click("#speak [name=go]")
        expect(page.locator("#speak [role=status]")).to_contain_text("first audio", timeout=60_000)
        page.select_option("#speak [name=language]", label="Spanish")
        expect(voices).to_have_text(["ana", "luis"])

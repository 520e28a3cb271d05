"""The gateway, through OpenAI's own client and through a browser."""

import base64
import json
import os
import shutil

import numpy as np
import openai
import pytest
from helpers import SENTENCE, assert_same
from playwright.sync_api import expect, sync_playwright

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
        ({"input": "a" * 2_000_000}, openai.APIStatusError, "size"),
        ({"voice": "nobody"}, openai.BadRequestError, "'nobody' is unknown"),
        ({"speed": 4}, openai.BadRequestError, "SPEED is 4"),
        ({"response_format": "wma"}, openai.BadRequestError, "'wma' is unknown"),
        ({"instructions": "like a pirate"}, openai.BadRequestError, "only name an emotion"),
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


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_speaks_converts_and_records(server, recording, tmp_path):
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-quic"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, fetched = browser.new_page(viewport={"width": 920, "height": 560}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(home := f"http://127.0.0.1:{server.gateway_port}/")

        def seconds_from(form, button):
            before = page.locator("audio").get_attribute("src") or ""
            page.locator(form).get_by_role("button", name=button).click()
            expect(page.locator(f'audio[src]:not([src="{before}"])')).to_have_count(
                1, timeout=60_000
            )
            expect(page.locator("#status")).to_contain_text("Made in")
            expect(page.locator(f"{form} button:disabled")).to_have_count(0)
            return page.locator("audio").evaluate("player => player.duration")

        page.locator("#convert [name=file]").set_input_files(
            {"name": "clip.wav", "mimeType": "audio/wav", "buffer": recording}
        )
        length = Audio.decode(recording, 16000, "it", 10).seconds
        assert seconds_from("#convert", "Convert") == pytest.approx(length, abs=0.01)
        page.select_option("#convert [name=model]", "diff_emotion_vc")
        page.select_option("#convert [name=emotion]", "sad")
        assert length < seconds_from("#convert", "Convert") < 1.3 * length
        page.select_option("#speak [name=emotion]", "angry")
        assert seconds_from("#speak", "Speak") > 1.5
        page.screenshot(
            path=os.environ.get("AFFETTO_SCREENSHOT", tmp_path / "page.png"), full_page=True
        )

        page.click("#record")
        expect(page.locator("#record")).to_have_text("Stop")
        page.wait_for_timeout(1000)
        page.click("#record")
        expect(page.locator("#record")).to_have_text("Record")
        page.select_option("#convert [name=model]", "dualvc")
        assert seconds_from("#convert", "Convert") > 0.2

        page.fill("textarea", "<speak><img/></speak>")
        page.get_by_role("button", name="Speak").click()
        expect(page.locator("#status")).to_contain_text("<img> is not one of")
        assert all(url.removeprefix("blob:").startswith(home) for url in fetched)

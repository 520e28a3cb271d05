"""The page, with a fake microphone. $AFFETTO_SCREENSHOTS names a folder for its pictures."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from affetto_client import Audio

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
FLAGS = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-quic"
WATCH_MICROPHONE = """
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.tracks = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    tracks.push(...stream.getTracks());
    return stream;
  };
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def page(browser, server):
    page, problems = browser.new_page(viewport={"width": 920, "height": 640}), []
    page.on("pageerror", problems.append)
    page.on("request", lambda r: server.gateway in r.url or problems.append(r.url))
    page.add_init_script(WATCH_MICROPHONE)
    page.goto(server.gateway)
    yield page
    page.close()
    assert not problems


def status(page, form):
    return page.locator(f"#{form} [role=status]")


def seconds(page, form):
    player = page.locator(f"#{form} audio")
    expect(player).not_to_have_js_property("readyState", 0)
    return player.evaluate("player => player.duration")


def upload(page, selector, data):
    page.set_input_files(selector, {"name": "My clip.wav", "mimeType": "audio/wav", "buffer": data})


@pytest.mark.parametrize("width", [920, 390])
def test_each_form_keeps_its_own_result_in_view(page, recording, width, tmp_path):
    page.set_viewport_size({"width": width, "height": 640})
    page.select_option("#speak [name=voice]", "emma")
    page.select_option("#speak [name=emotion]", "angry")
    for model in ("dets", "diemo_tts", "emoq_tts"):
        page.select_option("#speak [name=model]", model)
    expect(page.locator("#speak output")).to_have_text("0.60")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("first audio")
    expect(page.locator("#speak audio")).to_be_in_viewport()
    expect(page.locator("#speak [name=go]")).to_be_focused()
    spoken_s = seconds(page, "speak")
    with page.expect_download() as saving:
        page.click("#speak a")
    assert saving.value.suggested_filename == "emma-angry-you-spent-7-4-million-on.wav"
    saved = Audio.decode(Path(saving.value.path()).read_bytes(), 16000, "it", 10)
    assert saved.seconds == pytest.approx(spoken_s, abs=0.01)

    upload(page, "#convert [name=file]", recording)
    page.click("#convert [name=go]")
    expect(status(page, "convert")).to_contain_text("Converted")
    source_s = Audio.decode(recording, 16000, "it", 10).seconds
    assert seconds(page, "convert") == pytest.approx(source_s, abs=0.01)
    assert seconds(page, "speak") == spoken_s
    assert page.evaluate("document.documentElement.scrollWidth") == width
    folder = Path(os.environ.get("AFFETTO_SCREENSHOTS", tmp_path))
    page.screenshot(path=folder / f"page-{width}.png", full_page=True)

    page.fill("textarea", "<speak><img/></speak>")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("The text is SSML in which <img>")
    expect(status(page, "speak")).to_be_in_viewport()


def test_a_reference_is_sent_and_long_speech_can_be_cancelled(page, recording):
    page.select_option("#speak [name=model]", "diemo_tts")
    upload(page, "#speak [name=reference]", b"not audio")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("The recording of the emotion is not audio")
    upload(page, "#speak [name=reference]", recording)
    page.fill("textarea", "We walked on. " * 700)
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_have_text("Speaking…")
    page.click("#speak [name=cancel]")
    expect(status(page, "speak")).to_have_text("Cancelled.")


def test_the_microphone_records_converts_live_and_is_released(page):
    record, live = page.locator("[name=record]"), page.locator("[name=live]")
    record.dblclick()
    expect(record).to_have_text("Stop")
    page.click("#convert [name=go]")
    expect(status(page, "convert")).to_contain_text("Press Stop first")
    page.wait_for_timeout(700)
    record.click()
    expect(record).to_have_text("Record")
    page.click("#convert [name=go]")
    expect(status(page, "convert")).to_contain_text("Converted")

    live.click()
    expect(status(page, "convert")).to_contain_text("Converting live")
    page.wait_for_timeout(1500)
    live.click()
    expect(status(page, "convert")).to_have_text("Stopped.")
    assert page.locator("#convert a").get_attribute("download").startswith("live-")
    assert seconds(page, "convert") > 0.3
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended"] * 2


def test_a_failing_proxy_and_a_wrong_token_are_explained(page):
    connection, answers = page.locator("#connection"), [503]

    def proxy(route):
        if answers[0] == 0:
            route.abort()
        elif route.request.headers["authorization"] == "Bearer right":
            route.fallback()
        else:
            route.fulfill(status=answers[0], body="<h1>No</h1>")

    page.route("**/v1/**", proxy)
    page.reload()
    expect(connection).to_contain_text("not answering (status 503)")
    expect(page.locator("#speak")).to_be_visible()
    answers[0] = 401
    expect(connection).to_have_text("This server needs its token.")
    for token, shown in (("wrong", "That token is wrong."), ("right", "")):
        page.fill("[name=token]", token)
        page.press("[name=token]", "Enter")
        expect(connection).to_have_text(shown)
    answers[0] = 0
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("cannot be reached")

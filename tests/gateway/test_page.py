"""The page, with a fake microphone. $AFFETTO_SCREENSHOTS names a folder for its pictures."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SENTENCE, wait_for, wav_bytes
from playwright.sync_api import expect, sync_playwright

from affetto_client import Audio

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
FLAGS = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-quic"
ELSEWHERE = "http://affetto.invalid"
WATCH_MICROPHONE = """
  const devices = navigator.mediaDevices ?? {};
  const open = devices.getUserMedia?.bind(devices);
  window.tracks = [];
  devices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    tracks.push(...stream.getTracks());
    return stream;
  };
"""
WATCH_SPEAKER = """
  const contexts = [];
  window.AudioContext = class extends AudioContext {
    createBuffer(...given) {
      if (!contexts.includes(this)) contexts.push(this);
      return super.createBuffer(...given);
    }
  };
  window.sounds = () => [
    ...contexts.filter((context) => context.state !== "closed").map(() => "stream"),
    ...["speak", "convert"].filter((form) => !document.querySelector(`#${form} audio`).paused),
  ];
"""


@pytest.fixture(scope="module")
def browser(recording, tmp_path_factory):
    (spoken := tmp_path_factory.mktemp("microphone") / "in.wav").write_bytes(recording)
    flags = *FLAGS, f"--use-file-for-fake-audio-capture={spoken}"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, server):
    page, problems = browser.new_page(viewport={"width": 920, "height": 640}), []
    page.on("pageerror", problems.append)
    own = server.gateway, ELSEWHERE, "blob:", "data:"
    page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
    page.add_init_script(WATCH_MICROPHONE + WATCH_SPEAKER)
    page.goto(server.gateway)
    expect(page.locator("#connection")).to_be_empty()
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
    expect(page.locator("#speak a")).to_be_hidden()
    expect(page.locator("#convert a")).to_be_visible()


def test_a_reference_is_sent_and_long_speech_can_be_cancelled(page, recording):
    page.select_option("#speak [name=model]", "diemo_tts")
    upload(page, "#speak [name=reference]", b"not audio")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("The recording of the emotion is not audio")
    upload(page, "#speak [name=reference]", recording)
    page.click("#speak [name=go]")
    expect(page.locator("#speak a")).to_be_visible()
    page.fill("textarea", "We walked on. " * 700)
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_have_text("Speaking…")
    page.click("#speak [name=cancel]")
    expect(status(page, "speak")).to_have_text("Cancelled.")
    expect(page.locator("#speak a")).to_be_hidden()


def test_text_with_no_words_is_refused(page):
    page.fill("textarea", "?!...")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_have_text("The text has no words to say.")
    expect(page.locator("#speak a")).to_be_hidden()
    page.fill("textarea", "\N{THUMBS UP SIGN}")
    page.click("#speak [name=go]")
    assert seconds(page, "speak") > 0.4


def test_a_reference_may_be_as_large_as_the_docs_say(page, recording, tmp_path):
    page.select_option("#speak [name=model]", "diemo_tts")
    loop = np.resize(Audio.decode(recording, 96_000, "it", 10).samples, 3_600_000)
    upload(page, "#speak [name=reference]", wav_bytes(loop, 96_000))
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("first audio")
    (huge := tmp_path / "huge.wav").touch()
    os.truncate(huge, 50_000_001)
    page.set_input_files("#speak [name=reference]", huge)
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("of the emotion is over the limit of 50 MB")


@pytest.mark.parametrize("form", ["speak", "convert"])
def test_a_second_click_on_the_right_of_a_button_does_not_cancel(page, recording, form):
    held = []
    page.route("**/v1/audio/*", lambda route: held.append(route))
    upload(page, "#convert [name=file]", recording)
    button = page.locator(f"#{form} [name=go]")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    place = box["x"] + box["width"] - 5, box["y"] + box["height"] / 2
    page.mouse.dblclick(*place)
    page.mouse.click(*place)
    wait_for(lambda: page.evaluate("1") and held)
    (route,) = held
    route.fallback()
    expect(page.locator(f"#{form} a")).to_be_visible()


def test_one_thing_is_heard_at_a_time_and_nothing_while_recording(page, recording):
    def heard(*sounds):
        wait_for(lambda: page.evaluate("sounds()") == list(sounds), 5)

    page.fill("textarea", f"{SENTENCE} " * 6)
    page.click("#speak [name=go]")
    expect(page.locator("#speak a")).to_be_visible()
    heard("stream")
    upload(page, "#convert [name=file]", recording)
    page.evaluate("document.querySelector('#convert audio').loop = true")
    page.click("#convert [name=go]")
    expect(page.locator("#convert a")).to_be_visible()
    heard("convert")
    play = "document.querySelector('#speak audio').play().catch(() => {})"
    page.evaluate(play)
    heard("speak")
    page.click("[name=record]")
    expect(status(page, "convert")).to_have_text("Recording…")
    heard()
    page.evaluate(play)
    heard()
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("The microphone is on")


def test_live_locks_its_choices_and_stop_does_not_wait_for_the_server(page):
    def silent_after_ready(socket):
        ready = '{"type": "ready", "sample_rate": 16000}'
        socket.on_message(lambda sent: '"start"' in str(sent) and socket.send(ready))

    page.route_web_socket("**/stream", silent_after_ready)
    page.reload()
    expect(page.locator("#connection")).to_be_empty()
    choices = [page.locator(f"#convert [name={name}]") for name in ("model", "voice")]
    page.click("[name=live]")
    expect(status(page, "convert")).to_contain_text("Converting live")
    assert all(choice.is_disabled() for choice in choices)
    page.click("[name=live]")
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended"]
    expect(status(page, "convert")).to_contain_text("stopped answering")
    expect(page.locator("[name=live]")).to_have_text("Convert live")
    assert all(choice.is_enabled() for choice in choices)


def test_every_control_has_a_name(page):
    expect(page.get_by_role("slider", name="Intensity")).to_have_count(2)
    for control in page.locator("input, select, textarea, button").filter(visible=True).all():
        expect(control).not_to_have_accessible_name("")


def test_plain_http_from_another_machine_explains_the_microphone(page, server):
    def relay(route):
        route.fulfill(
            response=route.fetch(url=route.request.url.replace(ELSEWHERE, server.gateway))
        )

    page.route(f"{ELSEWHERE}/**", relay)
    page.goto(ELSEWHERE)
    expect(page.locator("#connection")).to_be_empty()
    page.click("[name=record]")
    expect(status(page, "convert")).to_contain_text(
        "only over HTTPS or on localhost. Choose a file"
    )


def test_the_microphone_records_converts_live_and_is_released(page):
    record, live = page.locator("[name=record]"), page.locator("[name=live]")
    record.dblclick()
    expect(record).to_have_text("Stop")
    page.click("#convert [name=go]")
    expect(status(page, "convert")).to_contain_text("Press Stop first")
    page.wait_for_timeout(1500)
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
        elif route.request.headers["authorization"] == "Bearer 100%right":
            route.fallback()
        else:
            route.fulfill(status=answers[0], body="<h1>No</h1>")

    page.route("**/v1/**", proxy)
    page.reload()
    expect(connection).to_contain_text("not answering (status 503)")
    expect(page.locator("#speak")).to_be_visible()
    answers[0] = 401
    expect(connection).to_have_text("This server needs its token.")
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("needs its token")
    for token, shown in (("wröng", "That token is wrong."), ("100%right", "")):
        page.fill("[name=token]", token)
        page.press("[name=token]", "Enter")
        expect(connection).to_have_text(shown)
    expect(status(page, "speak")).to_be_empty()
    answers[0] = 0
    page.click("#speak [name=go]")
    expect(status(page, "speak")).to_contain_text("cannot be reached")

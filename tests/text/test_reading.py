"""Written forms, SSML and timestamps, through the real server."""

import html
import random
import re

import numpy as np
import pytest
from fuzz import arbitrary
from helpers import SENTENCE, affetto, assert_same

from affetto_client import Audio, InvalidArgumentError
from affetto_client.resampling import Resampler
from affetto_frontend.audio.pitch import track_pitch
from affetto_spec.pipelines import SPEAKING
from affetto_training.evaluation import prosody


def ssml(client, body, model="emoq_tts", **options):
    return client.synthesize(f"<speak>{body}</speak>", model=model, seed=0, words=True, **options)


def part(audio, word):
    start, end = (round(audio.words[word][key] * audio.sample_rate) for key in ("start_s", "end_s"))
    return Audio(audio.samples[start:end], audio.sample_rate)


def unmarked(text):
    return html.unescape(re.sub(r"<[^>]*>|\*", "", text))


def test_whisper_hears_the_written_forms(client, judges):
    forms = (
        "$7.4 million",
        "€12.50",
        "15\u201325°C",
        "9:05 a.m. on 3/14/2027",
        "555-0142",
        "2.5 kg",
        "Dr. Lee",
    )
    clips = [client.synthesize(f"The answer was {form}, she said.", seed=0) for form in forms]
    wanted = (
        r"7\.4 million",
        r"12\D+50",
        r"15\D+25 ?(°|degrees)",
        r"9\D?05.*March 14.*2027",
        r"555\D*0\D?1\D?4\D?2",
        r"2\.5 (kg|kilo)",
        r"(Dr\.?|Doctor) L",
    )
    for pattern, heard in zip(wanted, judges.transcribe(clips), strict=True):
        assert re.search(pattern, heard, re.IGNORECASE), heard


def test_a_title_does_not_end_the_sentence(client):
    titled, plain = (client.synthesize(f"Ask {t} Lee now.", seed=0) for t in ("Dr.", "Doctor"))
    assert_same(titled.samples, plain.samples)


@pytest.mark.parametrize("model", SPEAKING)
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Café 🎉\r\n\r\nDr. Lee paid **$7.4 million** on 3/14/2027, out of the blue.",
        '<speak>Wait<break time="1s"/> for <prosody rate="slow">R&amp;D</prosody>, née x.</speak>',
        "and then we walked on " * 30,
    ],
    ids=["markdown", "ssml", "no punctuation"],
)
def test_timestamps_rise_cover_every_word_and_end_in_the_audio(client, model, text):
    whole = client.synthesize(text, model=model, seed=0, words=True)
    chunks = list(client.stream(text, model=model, seed=0, words=True))
    assert Audio.join(chunks).words == whole.words
    written = [w for w in unmarked(text).split() if any(map(str.isalnum, w))]
    assert [word["text"] for word in whole.words] == written
    assert [unmarked(text[word["start"] : word["end"]]) for word in whole.words] == written
    times = [word[key] for word in whole.words for key in ("start_s", "end_s")]
    assert times == sorted(times)
    assert all(word["start_s"] < word["end_s"] for word in whole.words)
    assert whole.seconds - 0.6 < times[-1] <= whole.seconds


@pytest.mark.parametrize("model", ["dets", "emoq_tts"])
def test_a_words_times_hold_that_word(client, judges, model):
    audio = client.synthesize(
        "We saw an enormous elephant yesterday.", model=model, seed=0, words=True
    )
    both = Audio.join([part(audio, 3), part(audio, 4)])
    both = Audio(np.pad(both.samples, both.sample_rate // 4), both.sample_rate)
    assert judges.transcribe([both])[0].lower().strip(" .") == "enormous elephant"


@pytest.mark.parametrize("model", SPEAKING)
def test_breaks_rate_and_volume(client, model):
    plain = ssml(client, "We saw an enormous elephant.", model)
    assert_same(
        plain.samples,
        client.synthesize("We saw an enormous elephant.", model=model, seed=0).samples,
    )
    slow, soft = (
        ssml(client, f"We saw an <prosody {how}>enormous</prosody> elephant.", model)
        for how in ('rate="50%"', 'volume="-12dB"')
    )
    assert part(slow, 3).seconds == pytest.approx(2 * part(plain, 3).seconds, rel=0.15)
    assert part(slow, 4).seconds == pytest.approx(part(plain, 4).seconds, abs=0.05)
    assert part(soft, 3).samples.std() == pytest.approx(part(plain, 3).samples.std() / 4, rel=0.2)
    short, long = (
        ssml(client, f'<break time="{t}"/>Go <break time="{t}"/> on<break time="{t}"/>.', model)
        for t in ("100ms", "1.1s")
    )
    assert long.seconds - short.seconds == pytest.approx(3, abs=0.001)
    loud = ssml(client, f'<prosody volume="+12dB">{SENTENCE}</prosody>', model)
    assert 0.85 < np.abs(loud.samples).max() < 1


def test_voices_emphasis_marks_and_pitch_in_hertz(client):
    def hz(audio, word):
        f0_hz, voiced = track_pitch(Resampler(24000, 16000).push(part(audio, word).samples, True))
        return np.median(f0_hz[voiced])

    cast = ssml(client, 'Remember. <mark name="his"/><voice name="michael">Remember.</voice>')
    assert hz(cast, 0) > 1.3 * hz(cast, 2)
    assert (cast.words[1]["mark"], cast.words[1]["start_s"]) == ("his", cast.words[2]["start_s"])
    plain, stressed, high, styled = (
        ssml(client, f"We made {x} today.")
        for x in (
            "lemonade",
            '<emphasis level="strong">lemonade</emphasis>',
            '<prosody pitch="+60Hz">lemonade</prosody>',
            '<mstts:express-as style="cheerful">lemonade</mstts:express-as>',
        )
    )
    assert part(stressed, 2).seconds > 1.15 * part(plain, 2).seconds
    assert hz(high, 2) - hz(plain, 2) == pytest.approx(60, abs=20)
    assert hz(styled, 2) > 1.05 * hz(plain, 2)


def test_pitch_emotion_and_phonemes(client, judges):
    def rise(tag, attributes, model):
        plain, changed = (
            ssml(client, f"Remember, {x}.", model)
            for x in ("lemonade", f"<{tag} {attributes}>lemonade</{tag}>")
        )
        return [
            prosody.against([part(changed, i)], [part(plain, i)]).pitch_semitones for i in (0, 1)
        ]

    assert rise("prosody", 'pitch="+4st"', "diemo_tts") == pytest.approx([0, 4], abs=0.8)
    before, inside = rise("emotion", 'name="happy" intensity="1"', "emoq_tts")
    assert inside > before + 1
    audio = ssml(
        client,
        'I want a <phoneme ph="b\u0259\u02c8n\u00e6n\u0259">z</phoneme>, please.',
        "dets",
    )
    assert "banana" in judges.transcribe([audio])[0]


@pytest.mark.parametrize(
    ("model", "text", "cause"),
    [
        ("dets", '<speak><prosody pitch="high">a</prosody></speak>', "cannot honour SSML's pitch"),
        ("dets", '<speak><emotion name="sad">a</emotion></speak>', "cannot honour SSML's emotion"),
        ("diemo_tts", '<speak><emotion name="sad" intensity="1">a</emotion></speak>', "intensity"),
        ("emoq_tts", '<speak><emotion name="smug">a</emotion></speak>', "'smug' is unknown"),
        ("emoq_tts", '<speak><emotion intensity="1">a</emotion></speak>', "needs an emotion"),
        ("dets", '<speak><audio src="a.wav"/>a</speak>', "<audio> is not one of"),
        ("dets", '<speak><prosody contour="x">a</prosody></speak>', "cannot honour contour"),
        ("dets", '<speak><prosody rate="10%">a</prosody></speak>', "rate comes to 0.1"),
        ("dets", '<speak>a<break time="11s"/></speak>', "up to 10s"),
        ("dets", "<speak>a" + '<break time="9s"/>' * 40 + "</speak>", "add up"),
        ("dets", '<speak><phoneme ph="\u4f60">a</phoneme></speak>', "this voice lacks"),
        ("dets", '<speak><say-as interpret-as="cardinal">x</say-as></speak>', "cannot be read"),
        ("dets", '<!DOCTYPE speak [<!ENTITY a "b">]><speak>&a;</speak>', "DOCTYPE"),
        ("dets", "<speak>&a;</speak>", "undefined entity"),
        ("dets", "<speak>" + "<p>" * 3000, "nested"),
        ("dets", '<speak><break time="1s"/></speak>', "empty"),
        ("dets", '<speak xml:lang="fr-FR">a</speak>', "speaks only English"),
        ("emoq_tts", '<speak><voice name="Joanna">a</voice></speak>', "'Joanna' is unknown"),
        ("dets", "Say \u043f\u0440\u0438\u0432\u0435\u0442", "CYRILLIC"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_what_cannot_be_honoured_is_named(client, model, text, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        client.synthesize(text, model=model)


def test_fragments_keep_their_tags_pauses_and_offsets(client):
    text = (
        '# Tea & cake\n\n<prosody rate="50%">We sat down. We **ate** it.</prosody>\n\n~~~\n\nLate.'
    )
    whole = client.synthesize(text, model="emoq_tts", seed=0, words=True)
    streamed = Audio.join(client.stream(iter(text), model="emoq_tts", seed=0, words=True))
    # The times differ a little, since a seed's prosody depends on a sentence's number.
    untimed = {"start_s": 0, "end_s": 0}
    assert [word | untimed for word in streamed.words] == [word | untimed for word in whole.words]
    usual = client.synthesize("We ate it.", model="emoq_tts", seed=0, words=True).words
    for *_, we, _, it, late in (whole.words, streamed.words):
        assert it["end_s"] - we["start_s"] > 1.6 * (usual[-1]["end_s"] - usual[0]["start_s"])
        assert 1.5 < late["start_s"] - it["end_s"] < 2.2


def test_a_lone_emoji_is_named_and_a_cue_is_performed(client):
    assert client.synthesize("🎉", allow_empty=True).seconds > 0.5
    assert Audio.join(client.stream(iter(["🎉"]))).seconds > 0.5
    with pytest.raises(InvalidArgumentError, match="only punctuation"):
        list(client.stream(iter(["?!", "..."])))
    cued, sad, plain = (
        client.synthesize(text, model="emoq_tts", seed=0, emotion=emotion).samples
        for text, emotion in (("[sad] Go home.", None), ("Go home.", "sad"), ("Go home.", None))
    )
    assert_same(cued, sad)
    assert not np.array_equal(cued, plain)
    assert client.synthesize("[sad] Go home.", model="dets").seconds < 1.5


def test_arbitrary_text_gets_audio_or_invalid_argument(client):
    generator, spoken = random.Random(1), 0
    for _ in range(150):
        try:
            audio = client.synthesize(
                text := arbitrary(generator), model="emoq_tts", speed=1.5, words=True
            )
        except InvalidArgumentError:
            continue
        assert np.isfinite(audio.samples).all(), text
        assert all(0 <= w["start_s"] <= w["end_s"] <= audio.seconds for w in audio.words), text
        spoken += 1
    assert spoken > 60


def test_the_command_writes_subtitles(server, tmp_path):
    for name in ("out.srt", "out.vtt"):
        options = "-o", "out.wav", f"--subtitles={name}", f"--url={server.url}"
        assert (
            affetto("say", f"Is 1 <b> 2?\n# **Now**\n{SENTENCE}", *options, cwd=tmp_path).returncode
            == 0
        )
    srt, vtt = ((tmp_path / name).read_text() for name in ("out.srt", "out.vtt"))
    assert re.match(r"1\n00:00:00,\d{3} --> 00:00:0\d,\d{3}\nIs 1 <\u2060b> 2\?\n\n2\n", srt)
    assert re.match(r"WEBVTT\n\n1\n00:00:00\.\d{3} --> \S+\nIs 1 &lt;b&gt; 2\?\n", vtt)
    assert "\nNow\n\n3\n" in srt
    assert srt.endswith("saw it go.\n")

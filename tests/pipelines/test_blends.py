"""Blends of voices and of emotions, through the real server."""

import pytest
from helpers import SENTENCE, assert_same

from affetto_client import Audio, InvalidArgumentError
from affetto_training.evaluation import prosody

pytestmark = pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])


@pytest.fixture
def speak(client, model):
    return lambda text=SENTENCE, **options: client.synthesize(text, model=model, seed=0, **options)


def test_a_blend_of_voices_lies_between_them(client, model, speak):
    names = "michael", "michael(3)+heart", "heart+michael", "heart(.75)+michael(.25)", "heart"
    clips = [speak(voice=name) for name in names]
    pitches = [prosody.against([clip], clips[:1]).pitch_semitones for clip in clips]
    assert [x / pitches[-1] for x in pitches] == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.12)
    assert_same(speak(voice="heart(5)+michael(0)").samples, clips[-1].samples)
    streamed = client.stream(SENTENCE, model=model, seed=0, voice=f"{names[3]}.neutral")
    assert Audio.join(streamed).seconds == clips[3].seconds


def test_a_blend_of_emotions_lies_between_them(speak):
    def pitch(emotion):
        return prosody.against([speak(emotion=emotion)], [speak()]).pitch_semitones

    assert 0.3 < pitch("happy:0.5") < pitch("excited") - 0.3
    assert pitch("sad") + 0.3 < pitch("happy+sad") < pitch("happy") - 0.3
    riva = speak(f'<speak><prosody emotion="sad:1.0,fearful:0.5">{SENTENCE}</prosody></speak>')
    assert_same(riva.samples, speak(emotion="sad(2)+fear(1)").samples)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"voice": "heart+nobody"}, "VOICE 'nobody' is unknown"),
        ({"voice": "heart(-1)+emma"}, "write a weight as"),
        ({"voice": "heart(0)"}, "no weight above 0"),
        ({"emotion": "sad,smug:1"}, "EMOTION 'smug' is unknown"),
        ({"emotion": "sad+" * 9}, "more than 4"),
    ],
)
def test_a_bad_blend_is_named(speak, options, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        speak(**options)

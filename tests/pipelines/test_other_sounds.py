import numpy as np
import pytest
from helpers import wav_bytes

from affetto_client import Audio, InvalidArgumentError
from affetto_frontend.audio.pitch import track_pitch

SECONDS = np.arange(48000) / 16000
NOTES_HZ = np.array([262, 330, 392, 330, 294, 349])[(2 * SECONDS).astype(int)]
SOUNDS = {
    "melody": sum(np.sin(2 * np.pi * k * NOTES_HZ * SECONDS) / k for k in (1, 2, 3)) / 4,
    "hum": sum(np.sin(2 * np.pi * k * 60 * SECONDS) for k in (1, 2, 3)) / 200,
}


@pytest.mark.parametrize("name", SOUNDS)
def test_only_speech_is_converted(client, recording, name):
    speech, sound = Audio.decode(recording, 16000, "it", 10).samples, SOUNDS[name]
    both = np.concatenate([sound, speech]).astype(np.float32)
    with client.live() as stream:
        live = Audio.join(stream.convert(np.array_split(both, 30)))
    source = wav_bytes(both, 16000)
    sad = client.convert(source, model="diff_emotion_vc", emotion="sad", speed=1)
    for audio, first in ((live, 12000), (client.convert(source), 0), (sad, 0)):
        assert np.abs(audio.samples[first:38000]).max() < 0.002
        assert audio.samples[48000:].std() > 0.01
    for options in ({"model": "dualvc"}, {"model": "diff_emotion_vc", "emotion": "sad"}):
        with pytest.raises(InvalidArgumentError, match="no speech"):
            client.convert(wav_bytes(sound, 16000), **options)


def test_two_speakers_keep_their_distance(client):
    text = "The ferry left before the fog had lifted, and nobody on the quay saw it go."
    turns = [
        client.synthesize(text, model="emoq_tts", voice=voice, seed=0, output_rate=16000).samples
        for voice in ("michael", "jessica")
    ]

    def gap(samples):
        tracks = map(track_pitch, np.split(samples, [len(turns[0])]))
        low, high = (np.median(f0_hz[voiced]) for f0_hz, voiced in tracks)
        return 12 * np.log2(high / low)

    source = wav_bytes(both := np.concatenate(turns), 16000)
    converted = client.convert(source, model="diff_emotion_vc", emotion="sad", speed=1, seed=0)
    assert gap(converted.samples) > 0.85 * gap(both) > 5

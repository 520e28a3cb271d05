"""How an emotion is asked for."""

import pytest

from affetto_spec.emotions import emotion_in, emotion_named

BUNDLED = ["neutral", "angry", "calm", "disgust", "fear", "happy", "sad", "surprised", "whisper"]
OWN = ["neutral", "excited", "joy", "surprise", "dead pan"]


@pytest.mark.parametrize(
    ("word", "bundled", "own"),
    [
        ("Fearful", "fear", None),
        ("disgusted", "disgust", None),
        ("shouting", "angry", None),
        ("joy", "happy", "joy"),
        ("cheerful", "happy", "excited"),
        ("surprised", "surprised", "surprise"),
        ("calm", "calm", "neutral"),
        ("Dead Pan", None, "dead pan"),
    ],
)
def test_a_synonym_finds_the_models_own_name(word, bundled, own):
    assert (emotion_named(word, BUNDLED), emotion_named(word, OWN)) == (bundled, own)


@pytest.mark.parametrize(
    ("instructions", "bundled", "own"),
    [
        ("Whisper this", "whisper", None),
        ("In a calm, gentle whisper.", "whisper", "neutral"),
        ("Don\u2019t whisper; sound amazed", "surprised", "surprise"),
        ("Be dead pan, then sad", "sad", "dead pan"),
        ("Like a nomad from Saddleworth", None, None),
    ],
)
def test_instructions(instructions, bundled, own):
    assert (emotion_in(instructions, BUNDLED), emotion_in(instructions, OWN)) == (bundled, own)

"""How an emotion is asked for."""

import random
from contextlib import suppress

import pytest

from affetto_spec.emotions import emotion_in, emotion_named
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.blends import MAX_PARTS, blend_in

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


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("mary-jo", {"mary-jo": 1}),
        ("emma+heart(2)", {"heart": 2, "emma": 1}),
        ("sad:1.0, fearful: .7", {"sad": 1, "fearful": 0.7}),
        ("calm:low,happy:extreme", {"happy": 1, "calm": 0.4}),
        ("a+b+a", {"a": 2, "b": 1}),
    ],
)
def test_a_blend_is_read_with_its_heaviest_first(text, weights):
    assert list(blend_in(text, "VOICE").items()) == list(weights.items())


def test_any_text_is_a_blend_with_finite_weights_or_is_refused():
    draws, read = random.Random(0), 0
    pieces = "a", "b", "+", ",", ":", "(", ")", "0", "2", ".", "-", " ", "nan", "1e999", "low"
    for _ in range(5000):
        with suppress(InvalidArgumentError):
            weights = blend_in("".join(draws.choices(pieces, k=draws.randrange(9))), "VOICE")
            assert len(weights) <= MAX_PARTS
            assert 0 <= min(weights.values()) <= sum(weights.values()) < 1e7
            assert sum(weights.values()) > 0
            read += 1
    assert 500 < read < 4500

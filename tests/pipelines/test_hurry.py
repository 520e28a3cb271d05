"""Shortening speech, on signals whose right result is known."""

import numpy as np
import pytest

from affetto_frontend.audio.hurry import Hurry

RATE = 24000


@pytest.mark.parametrize("hz", [90, 217, 440])
def test_a_tone_keeps_its_pitch_and_level(hz):
    tone = np.sin(2 * np.pi * hz * np.arange(2 * RATE) / RATE).astype(np.float32)
    short = Hurry(np.array([0, 2 * RATE]), np.array([0, RATE]), RATE).push(tone)
    assert len(short) == RATE
    assert np.abs(np.fft.rfft(short)).argmax() == pytest.approx(hz, abs=1)
    assert short.std() == pytest.approx(tone.std(), rel=0.02)


@pytest.mark.parametrize("seed", range(20))
def test_pushes_make_no_difference_and_what_is_not_hurried_is_untouched(seed):
    random = np.random.default_rng(seed)
    lengths = np.array([0, 4000, *random.integers(0, 3000, 8)])
    targets = (lengths / [1, 1, *random.choice([1, 1.6, 4], 8)]).cumsum()
    noise = random.normal(size=lengths.sum()).astype(np.float32)
    whole, hurry = (Hurry(lengths.cumsum(), targets, RATE) for _ in range(2))
    pieces = np.split(noise, np.sort(random.integers(len(noise), size=6)))
    made = np.concatenate([hurry.push(piece) for piece in pieces])
    np.testing.assert_array_equal(made, whole.push(noise))
    np.testing.assert_array_equal(made[:3500], noise[:3500])
    assert len(made) == int(targets[-1])

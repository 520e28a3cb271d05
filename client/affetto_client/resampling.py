"""Changing the rate of audio that arrives in pieces."""

import numpy as np

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_RATE, MIN_RATE

# More than FFmpeg's filter holds back at any pair of rates.
FLUSH_S = 0.02


class Resampler:
    """However the input is cut, the output is the same, and as long to the nearest sample."""

    def __init__(self, source_rate: int, rate: int) -> None:
        for given in (source_rate, rate):
            if not MIN_RATE <= given <= MAX_RATE:
                raise InvalidArgumentError(
                    f"the sample rate is {given}; it must be {MIN_RATE} to {MAX_RATE}"
                )
        self._source_rate, self._rate = source_rate, rate
        self._taken = self._given = 0
        if source_rate != rate:
            import av  # Here, so that programs which need no resampling do not load FFmpeg.

            self._frame, self._ffmpeg = av.AudioFrame, av.AudioResampler("flt", "mono", rate)

    def push(self, samples: Samples, last: bool = False) -> Samples:
        if self._source_rate == self._rate:
            return samples
        self._taken += len(samples)
        padded = np.pad(samples, (0, round(FLUSH_S * self._source_rate) * last))
        if not len(padded):
            return padded
        frame = self._frame.from_ndarray(padded[None], "flt", "mono")
        frame.sample_rate = self._source_rate
        pieces = [piece.to_ndarray()[0] for piece in self._ffmpeg.resample(frame)]
        due = round(self._taken * self._rate / self._source_rate) - self._given
        out: Samples = np.concatenate([samples[:0], *pieces])[: due if last else None]
        self._given += len(out)
        return out

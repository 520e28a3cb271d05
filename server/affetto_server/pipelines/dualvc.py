"""DualVC: audio in pieces of any size, through a step graph whose state Triton keeps."""

import secrets
from contextlib import closing, suppress

import numpy as np

from affetto_frontend.audio.activity import LiveGate
from affetto_frontend.audio.dynamics import Dynamics
from affetto_frontend.audio.faults import LiveFaults
from affetto_frontend.audio.recordings import read_source
from affetto_frontend.audio.voices import served
from affetto_server.pipelines.shared.inputs import choose_voice
from affetto_server.pipelines.shared.runner import Chunk, Chunks, Request, Runner
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import AffettoError
from affetto_spec.pipelines.dualvc import MAX_STEP_FRAMES, Geometry, Mode, stage_name
from affetto_spec.shared.mel import HOP_SAMPLES
from affetto_spec.shared.noise import Purpose, noise
from affetto_spec.stages import SequenceFlags
from affetto_spec.wire import Fault

DEFAULT_SEED = 0
PRIMING_STEPS, PRIMING_S, PAUSE_SAMPLES = 3, 6.0, 32 * HOP_SAMPLES


class Conversion:
    """This is one inner sequence. Its output lines up with its input, and in the end is as long."""

    def __init__(self, runner: Runner, mode: Mode, inputs: Arrays) -> None:
        self._call, self._stage, manifest = runner.call, stage_name(mode), runner.manifest
        pitch, timbre = served(runner.repository, manifest, voice := choose_voice(inputs, manifest))
        self._voice: Arrays = {
            "SPEAKER": np.array([[manifest.voices[voice]]], np.int32),
            "PITCH": np.array([[pitch]], np.float32),
            "TIMBRE": timbre[None],
        }
        self._delay = Geometry(**manifest.geometry).delay_samples(mode)
        self.step_samples = MAX_STEP_FRAMES[mode] * HOP_SAMPLES
        self._seed = int(inputs["SEED"].item()) if "SEED" in inputs else DEFAULT_SEED
        self._id, self._live = secrets.randbits(62) + 1, False
        self._waiting, self._position = np.zeros(0, np.float32), 0
        self._heard_from = self._delay
        self._dynamics = Dynamics(self._delay, levelled=mode == "whole")

    def prime(self, samples: Samples) -> None:
        """Call this before any `push`, to learn the speaker's pitch and timbre, which start out
        unknown.
        """
        self.push(np.pad(samples, (0, PAUSE_SAMPLES + -len(samples) % HOP_SAMPLES)))
        self._heard_from += self._position

    def push(self, samples: Samples, last: bool = False) -> Samples:
        """Return the audio that these samples complete; with `last`, all that remains."""
        waiting = np.concatenate([self._waiting, samples])
        first, wanted = self._position, len(waiting) + self._delay
        if last:
            waiting = np.pad(waiting, (0, self._delay + -wanted % HOP_SAMPLES))
        ready = len(waiting) - len(waiting) % HOP_SAMPLES
        waves = [
            self._step(waiting[at : min(at + self.step_samples, ready)], last and final)
            for at in range(0, ready, self.step_samples)
            for final in [at + self.step_samples >= ready]
        ]
        self._waiting = waiting[ready:]
        wave: Samples = np.concatenate([waiting[:0], *waves])
        return wave[max(self._heard_from - first, 0) : wanted]

    def close(self) -> None:
        """Free the inner sequence's slot, whatever became of the caller."""
        if self._live:
            with suppress(AffettoError):
                self._step(np.zeros(HOP_SAMPLES, np.float32), True)

    def _step(self, pcm: Samples, end: bool) -> Samples:
        start, self._position = self._position, self._position + len(pcm)
        inputs = {
            "PCM": pcm[None],
            **self._voice,
            "WAVE_NOISE": noise(self._seed, 0, Purpose.WAVE, start, self._position)[None],
        }
        sequence, self._live = SequenceFlags(self._id, start == 0, end), not end
        wave: Samples = self._call(self._stage, inputs, ["WAVE"], sequence)["WAVE"][0]
        return self._dynamics.apply(pcm, self._gated(wave))

    def _gated(self, wave: Samples) -> Samples:
        return wave


class LiveConversion(Conversion):
    """A whole source has lost its other sounds when it was decoded, but a live one has not."""

    def __init__(self, runner: Runner, inputs: Arrays) -> None:
        super().__init__(runner, "streaming", inputs)
        self._gate, self._faults = LiveGate(self._delay), LiveFaults()

    def push(self, samples: Samples, last: bool = False) -> Samples:
        self._gate.hear(samples)
        self._faults.hear(samples, self._gate.spoken_frames, last)
        return super().push(samples, last)

    def _gated(self, wave: Samples) -> Samples:
        return self._gate.apply(wave)

    def take_warnings(self) -> list[Fault]:
        return self._faults.take()


class DualVc(Runner):
    def open_stream(self, inputs: Arrays) -> LiveConversion:
        return LiveConversion(self, inputs)

    def run(self, request: Request) -> Chunks:
        with closing(Conversion(self, "whole", request.inputs)) as conversion:
            source = read_source(self.workers, request.inputs).levelled()
            size = conversion.step_samples
            request.expect_work(source.seconds + min(source.seconds, PRIMING_S))
            conversion.prime(source.window(0, PRIMING_STEPS * size))
            for start in range(0, source.length, size):
                last = start + size >= source.length
                yield Chunk(
                    conversion.push(source.window(start, size), last),
                    last,
                    warnings=source.faults * last,
                )


RUNNER = DualVc

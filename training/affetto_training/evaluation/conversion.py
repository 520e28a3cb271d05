"""Scoring voice conversion on speakers that no model has heard."""

import logging
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import parselmouth
import soxr
from scipy.signal import butter, sosfilt

from affetto_client import Audio, Client
from affetto_client.encoding import Encoder, Format
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_SOURCE_S
from affetto_training.corpus.layouts import Recording, list_corpus
from affetto_training.evaluation.actors import acted, load
from affetto_training.evaluation.expressive import served
from affetto_training.evaluation.judges import RATE, Judges, at_16k
from affetto_training.evaluation.similarity import Speakers

log = logging.getLogger(__name__)

SOURCES, MAX_SECONDS, CHUNK_SAMPLES = 48, 15.0, 8192
DEVELOPMENT_SHARE = 0.3
"""Of the unseen readers. Settings are chosen on these, and figures come from the rest."""
SNR_DB, DROP_DB, DROPPED_SOURCES = 10.0, 12.0, 8
PHONE_RATE, PHONE_BAND_HZ, HIGH_VOICE_HZ = 8000, (300, 3400), 450.0

Waves = Sequence[Samples]


def unseen_readers(
    corpus: Path, count: int | None, max_seconds: float = MAX_SECONDS, split: str | None = None
) -> list[Recording]:
    """Acted corpora repeat a few sentences, which says little of the words."""
    test = list_corpus(corpus, "test")
    excluded = {recording.speaker for recording in (*list_corpus(corpus), *acted(test))}
    if not (read := [recording for recording in test if recording.speaker not in excluded]):
        raise InvalidArgumentError("the corpus's test split has no reader who is not in training")
    speakers = sorted({recording.speaker for recording in read})
    development = speakers[: round(DEVELOPMENT_SHARE * len(speakers))]
    if split and not (read := [r for r in read if (r.speaker in development) == (split == "dev")]):
        raise InvalidArgumentError("--dev needs two unseen readers in the corpus's test split")
    random.Random(0).shuffle(read)
    return list(islice((r for r in read if load(r).seconds <= max_seconds), count))


def _wav(wave: Samples, rate: int = RATE, codec: str = "pcm_f32le") -> bytes:
    return Encoder(Format("wav", codec, "audio/wav"), rate, False).push(wave.astype("f4"), True)


def _by_phone(wave: Samples) -> Samples:
    band = sosfilt(butter(4, PHONE_BAND_HZ, "bandpass", fs=RATE, output="sos"), wave)
    call = _wav(soxr.resample(band, RATE, PHONE_RATE).clip(-1, 1), PHONE_RATE, "pcm_mulaw")
    return Audio.decode(call, RATE, "the call", 2 * MAX_SECONDS).samples


def _in_noise(wave: Samples, noise: Samples) -> Samples:
    noise = np.resize(noise - noise.mean(), len(wave))
    return np.asarray(wave + noise * wave.std() / noise.std() / 10 ** (SNR_DB / 20), np.float32)


def _pink(seed: int, size: int) -> Samples:
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(size))
    hz = np.fft.rfftfreq(size, 1 / RATE)
    return np.asarray(np.fft.irfft(spectrum * (hz >= 20) / np.sqrt(hz + 1), size), np.float32)


def _high(wave: Samples) -> Samples:
    sound = parselmouth.Sound(wave, RATE)
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably (0)")
    raised = parselmouth.praat.call(sound, "Change gender", 60, 600, 1.15, HIGH_VOICE_HZ, 1, 1)
    return np.asarray(raised.values[0], np.float32)


def conditions(waves: Waves, noises: Sequence[Path]) -> dict[str, Waves]:
    """Return the sources as each condition leaves them. They take the `noises` in turn."""
    made: dict[str, Waves] = {"clean": waves, "phone": list(map(_by_phone, waves))}
    if noises:
        read = [Audio.decode(p.read_bytes(), RATE, str(p), MAX_SOURCE_S).samples for p in noises]
        made["noise"] = list(map(_in_noise, waves, cycle(read)))
    made["pink noise"] = [_in_noise(x, _pink(n, len(x))) for n, x in enumerate(waves)]
    return made | {"high voice": list(map(_high, waves))}


def _live(client: Client, wave: Samples, voice: str) -> Audio:
    with client.live(voice=voice) as stream:
        starts = range(0, len(wave), CHUNK_SAMPLES)
        return Audio.join(stream.convert(wave[at : at + CHUNK_SAMPLES] for at in starts))


def _whole(client: Client, wave: Samples, voice: str) -> Audio:
    return client.convert(_wav(wave), model="dualvc", voice=voice)


def _drop_kept_db(convert: Callable[[Samples, str], Audio], wave: Samples, voice: str) -> float:
    """A source is said twice, and more softly the second time."""
    both = np.concatenate([wave, wave * np.float32(10 ** (-DROP_DB / 20))])
    loud, soft = np.split(convert(both, voice).samples, 2)
    return float(20 * np.log10(loud.std() / soft.std()))


def score_voice_conversion(
    client: Client,
    corpora: Sequence[Path],
    chosen: Sequence[str] | None,
    judges: Judges,
    noises: Sequence[Path],
    split: str,
) -> dict[str, Any]:
    """Sources come from the first corpus, and take the target voices in turn."""
    sources = unseen_readers(corpora[0], SOURCES, split=split)
    speakers = Speakers([r for corpus in corpora for r in list_corpus(corpus, "test")])
    voices = list(islice(cycle(chosen or served(client, "dualvc")["voices"]), len(sources)))
    texts, originals = [s.text for s in sources], [at_16k(load(s)) for s in sources]
    modes = {"dualvc_stream": partial(_live, client), "dualvc": partial(_whole, client)}
    rows: dict[str, dict[str, float]] = {}
    for condition, waves in conditions(originals, noises).items():
        log.info("Scoring %s", condition)
        versions = {"sources": [Audio(wave, RATE) for wave in waves]}
        versions |= {name: list(map(convert, waves, voices)) for name, convert in modes.items()}
        for name, clips in versions.items():
            if condition != "clean":
                rows[f"{name}, {condition}"] = {"wer_percent": judges.wer_percent(texts, clips)}
                continue
            heard = [speakers.embed(clip) for clip in clips]
            rows[name] = {
                **judges.scores(texts, clips),
                "like_target": speakers.likeness(heard, voices),
                "like_source": speakers.likeness(heard, [source.speaker for source in sources]),
            }
    for name, convert in modes.items():
        drops = map(partial(_drop_kept_db, convert), originals[:DROPPED_SOURCES], voices)
        rows[name]["drop_kept_db"] = fmean(drops)
    return {"rows": rows, "words": sum(len(text.split()) for text in texts)}

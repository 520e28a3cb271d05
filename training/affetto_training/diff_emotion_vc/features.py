"""The hub model's features of a corpus, computed once and then read from the user's cache."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from affetto_models.pipelines.diff_emotion_vc.config import HubConfig
from affetto_models.pipelines.diff_emotion_vc.hub import STRIDE_SAMPLES, HubFeatures
from affetto_spec.cache.entries import cached_folder
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_training.corpus.features import Clip, audio_key
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

PADDED_TO_SAMPLES = 16 * STRIDE_SAMPLES


def choose(clips: Sequence[Clip], seconds_each: float) -> list[int]:
    """Convincing clips, up to a limit for each speaker: voices count for more than hours."""
    seconds, chosen = Counter[str](), []
    for index, clip in enumerate(clips):
        speaker = clip.recording.speaker
        if clip.recording.convincing and seconds[speaker] < seconds_each * SAMPLE_RATE:
            seconds[speaker] += len(clip.samples)
            chosen.append(index)
    return chosen


def load_features(
    clips: Sequence[Clip], config: HubConfig, trainer: Trainer
) -> list[NDArray[np.float16]]:
    """For each clip, return `(steps, 2, width)`: content, then emotion."""
    steps = [-(-len(clip.samples) // STRIDE_SAMPLES) for clip in clips]

    def fill(folder: Path) -> None:
        hub = HubFeatures(config).to(trainer.device)
        with (folder / "features").open("wb") as file, torch.no_grad(), trainer.autocast():
            for index, (clip, count) in enumerate(zip(clips, steps, strict=True)):
                if index % 250 == 0:
                    log.info("%s: %d of %d recordings", config.model, index, len(clips))
                wave = np.pad(clip.samples, (0, -len(clip.samples) % PADDED_TO_SAMPLES))
                pair = hub(torch.from_numpy(wave).to(trainer.device).float()[None])
                file.write(torch.stack(pair, dim=2)[0, :count].half().cpu().numpy().tobytes())

    key = f"{config.model_dump_json()} {audio_key([clip.recording for clip in clips])}"
    folder = cached_folder(f"hub-{hashlib.sha256(key.encode()).hexdigest()[:20]}", fill)
    rows = np.asarray(np.memmap(folder / "features", np.float16, "r"))
    return np.split(rows.reshape(-1, 2, config.width), np.cumsum(steps)[:-1])

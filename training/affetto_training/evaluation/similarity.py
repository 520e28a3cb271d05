"""Speaker similarity: the cosine between Resemblyzer's embeddings.

Only its weights are used, since importing the package fails on current setuptools.
"""

import importlib.metadata
from collections.abc import Sequence

import librosa
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from affetto_client import Audio
from affetto_training.evaluation.judges import RATE, at_16k, at_level

BANDS, WINDOW_SAMPLES, HOP_SAMPLES, WIDTH = 40, 400, 160, 256
PARTIAL_FRAMES = 160
# The network reads a linear mel, so the level has to be the one that it was trained at.
LEVEL_DB = -30.0
SILENCE_DB = 35


class SpeakerEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, WIDTH, 3, batch_first=True)
        self.linear = nn.Linear(WIDTH, WIDTH)
        path = importlib.metadata.distribution("resemblyzer").locate_file(
            "resemblyzer/pretrained.pt"
        )
        state = torch.load(str(path), map_location="cpu")["model_state"]
        self.load_state_dict({name: state[name] for name in self.state_dict()})

    @torch.no_grad()
    def forward(self, clip: Audio) -> Tensor:
        wave, _ = librosa.effects.trim(at_16k(clip), top_db=SILENCE_DB)
        mel = librosa.feature.melspectrogram(
            y=at_level(wave, LEVEL_DB),
            sr=RATE,
            n_fft=WINDOW_SAMPLES,
            hop_length=HOP_SAMPLES,
            n_mels=BANDS,
        )
        frames = torch.from_numpy(np.asarray(mel.T, np.float32))
        partials = frames.unfold(0, min(PARTIAL_FRAMES, len(frames)), PARTIAL_FRAMES // 2).mT
        _, (hidden, _) = self.lstm(partials)
        return normalize(normalize(self.linear(hidden[-1]).relu(), dim=1).mean(dim=0), dim=0)

    def centroid(self, clips: Sequence[Audio]) -> Tensor:
        return normalize(torch.stack([self(clip) for clip in clips]).mean(dim=0), dim=0)

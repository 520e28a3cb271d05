"""Kokoro-82M (hexgrad, Apache 2.0) as it is published: its files, voices and tokens."""

import json
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import list_repo_files

from affetto_models.published import hub_file
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_training.teacher.languages import respellings

REPOSITORY, GRAPH = "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"
SAMPLE_RATE, STYLE_WIDTH = 24_000, 256


def download(name: str) -> Path:
    return hub_file(REPOSITORY, name)


@cache
def styles(voice: str) -> Samples:
    """Return a style for each number of tokens, from a voice's hub name or its `.bin` file."""
    path = Path(voice) if voice.endswith(".bin") else download(f"voices/{voice}.bin")
    if not path.is_file() or path.stat().st_size % (4 * STYLE_WIDTH) or not path.stat().st_size:
        raise InvalidArgumentError(f"{path} is not one of Kokoro's voice files")
    return np.fromfile(path, np.float32).reshape(-1, STYLE_WIDTH)


def style_of(voice: str, tokens: int) -> Samples:
    """`tokens` counts the silent one at each end."""
    style: Samples = styles(voice)[min(tokens - 2, len(styles(voice)) - 1)]
    return style


def voices_beside(voice: str) -> list[str]:
    """Return the voices in this one's folder or, if it is a name, all those on the hub."""
    if voice.endswith(".bin"):
        return sorted(map(str, Path(voice).parent.glob("*.bin")))
    return [Path(name).stem for name in list_repo_files(REPOSITORY) if name.startswith("voices/")]


@cache
def _vocabulary() -> dict[str, int]:
    return dict(json.loads(download("tokenizer.json").read_bytes())["model"]["vocab"])


def tokens(phonemes: str, language: str = "en") -> tuple[list[int], list[str]]:
    """Return Kokoro's ids for espeak's phonemes, and the phonemes that each one stands for."""
    ids, symbols, at, spelt = [0], [""], 0, respellings(language)
    while at < len(phonemes):
        old = phonemes[at : at + 2] if phonemes[at : at + 2] in spelt else phonemes[at]
        known = [_vocabulary()[new] for new in spelt.get(old, old) if new in _vocabulary()]
        ids += known
        symbols += [old, ""][: len(known)]
        at += len(old)
    return [*ids, 0], [*symbols, ""]


class Kokoro:
    """The published graph in ONNX Runtime, for comparisons."""

    def __init__(self, threads: int = 1) -> None:
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads

    def speak(self, ids: Sequence[int], voice: str) -> Samples:
        style, speed = style_of(voice, len(ids))[None], np.ones(1, np.float32)
        feed = {"input_ids": np.array([ids]), "style": style, "speed": speed}
        wave: Samples = self._session.run(None, feed)[0].ravel()
        return wave

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(download(GRAPH), self._options)

"""Kokoro-82M (hexgrad, Apache 2.0), cut in two: its prosody predictor, and its decoder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from numpy.typing import NDArray

from affetto_frontend.text.reader import Script
from affetto_frontend.text.symbols import RISE
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_training.corpus.phonemes import ID, phonemizer

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE, UNIT_SAMPLES, STYLE_WIDTH = 24_000, 600, 256
DURATIONS, F0, ENERGY = (
    f"/encoder/{name}_output_0" for name in ("Clip", "F0_proj/Conv", "N_proj/Conv")
)
# espeak's spellings, and those of misaki, the front end that Kokoro was trained with.
RESPELLINGS = {
    "e\u026a": "A",
    "a\u026a": "I",
    "a\u028a": "W",
    "\u0254\u026a": "Y",
    "o\u028a": "O",
    "d\u0292": "\u02a4",
    "t\u0283": "\u02a7",
    "\u025c\u02d0": "\u025c\u0279",
    "\u025a": "\u0259\u0279",
    "\u027e": "T",
    "\u02d0": "",
    RISE: "?",
}


@dataclass(frozen=True)
class Prosody:
    units: NDArray[np.int64]
    """This is how long each token lasts, in UNIT_SAMPLES."""
    f0_hz: Samples
    """These are two values a unit, near 0 where there is no voice."""
    energy: Samples


def phonemes_of(text: str) -> list[str]:
    """Return the phonemes of each sentence, as the server reads it."""
    symbols = {number: symbol for symbol, number in ID.items()}
    segments = phonemizer("en").read(Script(text).phrases, locate=False)
    return ["".join(symbols[i] for i in segment.ids[1:-1]) for segment in segments]


def _download(name: str) -> Path:
    try:
        return Path(hf_hub_download(REPOSITORY, name))
    except (EntryNotFoundError, HfHubHTTPError) as error:
        raise AffettoError(
            f"cannot download {name} from huggingface.co/{REPOSITORY}: {error}"
        ) from error


@cache
def styles(voice: str) -> Samples:
    """Return a style for each number of tokens, from a voice's hub name or its `.bin` file."""
    path = Path(voice) if voice.endswith(".bin") else _download(f"voices/{voice}.bin")
    if not path.is_file() or path.stat().st_size % (4 * STYLE_WIDTH) or not path.stat().st_size:
        raise InvalidArgumentError(f"{path} is not one of Kokoro's voice files")
    return np.fromfile(path, np.float32).reshape(-1, 1, STYLE_WIDTH)


class Kokoro:
    def __init__(self, threads: int = 1) -> None:
        self._vocabulary = json.loads(_download("tokenizer.json").read_bytes())["model"]["vocab"]
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads

    def tokens(self, phonemes: str) -> tuple[list[int], list[range]]:
        """Kokoro's ids for espeak's phonemes, and which of those phonemes each one stands for."""
        ids, spans, at = [0], [range(0)], 0
        while at < len(phonemes):
            old = phonemes[at : at + 2] if phonemes[at : at + 2] in RESPELLINGS else phonemes[at]
            for symbol in RESPELLINGS.get(old, old):
                if symbol in self._vocabulary:
                    ids.append(self._vocabulary[symbol])
                    spans.append(range(at, at + len(old)))
            at += len(old)
        return [*ids, 0], [*spans, range(0)]

    def prosody(self, ids: Sequence[int], voice: str, speed: float = 1.0) -> Prosody:
        units, f0_hz, energy = self._predictor.run(None, _feed(ids, voice, speed))
        return Prosody(units.ravel().astype(np.int64), f0_hz.ravel(), energy.ravel())

    def render(self, ids: Sequence[int], voice: str, f0_hz: Samples, speed: float = 1.0) -> Samples:
        """Speak at SAMPLE_RATE, with this pitch in place of the one that `prosody` gave."""
        feed = _feed(ids, voice, speed) | {F0: f0_hz[None, None]}
        wave: Samples = self._decoder.run(None, feed)[0].ravel()
        return wave

    def speak(self, ids: Sequence[int], voice: str) -> Samples:
        """Speak with the published graph, uncut."""
        wave: Samples = self._whole.run(None, _feed(ids, voice, 1.0))[0].ravel()
        return wave

    @cached_property
    def _whole(self) -> onnxruntime.InferenceSession:
        return onnxruntime.InferenceSession(_download("onnx/model.onnx"), self._options)

    @cached_property
    def _predictor(self) -> onnxruntime.InferenceSession:
        graph = _graph()
        graph.outputs = [_typed(graph, name) for name in (DURATIONS, F0, ENERGY)]
        return self._session(graph)

    @cached_property
    def _decoder(self) -> onnxruntime.InferenceSession:
        graph = _graph()
        graph.inputs.append(f0 := _typed(graph, F0))
        f0.inputs.clear()
        return self._session(graph)

    def _session(self, graph: gs.Graph) -> onnxruntime.InferenceSession:
        model = gs.export_onnx(graph.cleanup(recurse_subgraphs=False))
        return onnxruntime.InferenceSession(model.SerializeToString(), self._options)


def _graph() -> gs.Graph:
    return gs.import_onnx(onnx.load(_download("onnx/model.onnx")))


def _typed(graph: gs.Graph, name: str) -> gs.Variable:
    tensor = graph.tensors()[name]
    tensor.dtype = np.float32
    return tensor


def _feed(ids: Sequence[int], voice: str, speed: float) -> Arrays:
    style = styles(voice)[min(len(ids) - 2, len(styles(voice)) - 1)]
    return {"input_ids": np.array([ids]), "style": style, "speed": np.array([speed], np.float32)}

"""The Piper voice as a teacher: its own graph, opened up to show durations and latents."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import onnxruntime
import torch
from torch import Tensor

from affetto_models.pipelines.dets.piper_voice import PiperVoice

log = logging.getLogger(__name__)
# The decoder should also meet the latents of slow and fast speech.
LENGTH_SCALES = (1.0, 0.7, 1.0, 1.4)


class Teacher:
    def __init__(self, voice: PiperVoice, seed: int) -> None:
        self._voice, self._seed = voice, seed

    def durations(self, sentences: Sequence[list[int]]) -> list[list[Tensor]]:
        """For each sentence, return its state `(width, tokens)` and log frames `(1, tokens)`."""
        return list(self._run(sentences, ["/dp/pre/Conv", "/Exp"], (1.0,)))

    def speech(self, sentences: Sequence[list[int]]) -> list[list[Tensor]]:
        """For each sentence, return Z `(latent, frames)` and the wave before its tanh `(1,
        samples)`.
        """
        return list(self._run(sentences, ["/dec/conv_pre/Conv", "/dec/Tanh"], LENGTH_SCALES))

    def _run(
        self, sentences: Sequence[list[int]], nodes: list[str], length_scales: Sequence[float]
    ) -> Iterator[list[Tensor]]:
        """Yield the first input of each of `nodes`, running no more of the graph than they need."""
        graph = gs.import_onnx(onnx.load(self._voice.graph))
        by_name = {node.name: node for node in graph.nodes}
        graph.outputs = [by_name[name].inputs[0] for name in nodes]
        for output in graph.outputs:
            output.dtype = np.float32
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        onnxruntime.set_seed(self._seed)
        session = onnxruntime.InferenceSession(
            gs.export_onnx(graph.cleanup()).SerializeToString(), options
        )
        config = self._voice.config
        for index, ids in enumerate(sentences):
            length_scale = config.length_scale * length_scales[index % len(length_scales)]
            scales = [config.prior_temperature, length_scale, self._voice.duration_temperature]
            feed = {
                "input": np.array([ids]),
                "input_lengths": np.array([len(ids)]),
                "scales": np.array(scales, np.float32),
                "sid": np.array([self._voice.speaker]),
            }
            outputs = session.run(None, {i.name: feed[i.name] for i in session.get_inputs()})
            yield [torch.from_numpy(output[0]).half() for output in outputs]
            if (index + 1) % max(len(sentences) // 5, 1) == 0:
                log.info("teacher: %d of %d sentences", index + 1, len(sentences))

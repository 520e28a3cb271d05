"""The CPU's int8 graphs: fresh ranges, sums that no CPU saturates, and audio near that of fp32."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import SENTENCE, assert_same, serving
from torch import nn

from affetto_benchmarks.check import QUIETEST
from affetto_benchmarks.int8.rehearsal import answer, local_runner
from affetto_benchmarks.live import speech
from affetto_client import Audio, Client
from affetto_client.resampling import Resampler
from affetto_export.cache import export_all
from affetto_export.exportable import Graph
from affetto_export.graphs import trace
from affetto_export.int8 import Layers
from affetto_export.int8.calibration import Call, calibrate
from affetto_export.int8.layers import narrowed, quantise
from affetto_export.traces.binding import bind, finish
from affetto_models.catalogue import bundled
from affetto_models.shared.vocoder.model import Vocoder
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES, SPEAKING
from affetto_spec.shared.mel import log_mel
from affetto_spec.stages import Axis, Port, Stage


def test_every_bundled_model_is_calibrated_for_its_weights():
    manifests = map(Manifest.read, export_all(None, []))
    assert [m.pipeline for m in manifests if m.precision != "int8"] == [], "run `affetto trace`"


def test_other_weights_do_not_get_those_ranges(tmp_path):
    vocoder = Vocoder.load(bundled("hifigan"))
    vocoder.pre.weight.data *= 2
    vocoder.save(path := tmp_path / "louder.safetensors")
    exports = export_all(["emoq_tts"], [path])
    assert [Manifest.read(export).precision for export in exports] == ["int8", "fp32"]


@pytest.mark.parametrize("shape", [(1, 4), (2, 3), (7, 5), (3, 6, 4), (5, 7, 2), (480, 160)])
def test_no_pair_of_products_can_saturate_without_vnni(shape):
    rng = np.random.default_rng(len(shape) * shape[0])
    for weights in (rng.standard_normal(shape), np.ones(shape), -rng.uniform(0.9, 1, shape)):
        whole, steps = narrowed(weights.astype(np.float32))
        rows = whole.reshape(-1, shape[-1]).astype(int)
        pairs = rows[:-1:2] + rows[1::2]
        assert np.abs(pairs).max(initial=0) * 255 < 2**15
        assert np.abs(whole * steps - weights).max() <= np.abs(weights).max() / 126


class EveryKind(nn.Module):
    def __init__(self):
        super().__init__()
        self.strided = nn.Conv1d(8, 16, 3, stride=2)
        self.grouped = nn.Conv1d(16, 16, 3, padding=2, dilation=2, groups=2)
        self.up = nn.ConvTranspose1d(16, 12, 4, 2, padding=1)
        self.pointwise, self.linear = nn.Conv1d(12, 12, 1), nn.Linear(12, 4)

    def forward(self, x):
        return (self.linear(self.pointwise(self.up(self.grouped(self.strided(x)))).mT.relu()),)


@pytest.fixture(scope="module")
def every_kind():
    torch.manual_seed(0)
    stage = Stage("all", (Port("X", (8, Axis(2, 1))),), (Port("Y", (Axis(2), 4)),), (4, 200))
    graph = Graph(stage, EveryKind())
    return graph, trace(graph).SerializeToString()


@pytest.mark.parametrize(
    "layers", [Layers("."), Layers(balanced="."), Layers(".", by_frame="strided")]
)
def test_each_kind_of_layer_stays_near_pytorch_in_any_batch(every_kind, layers):
    graph, traced = every_kind
    x = np.random.default_rng(0).standard_normal((3, 8, 401), np.float32)
    measured, editor = (bind(onnx.load_from_string(traced), {}) for _ in range(2))
    quantise(editor, calibrate(measured, graph.stage, layers, [Call({"X": x})]))
    model = finish(editor, graph.stage)
    assert not {"Conv", "ConvTranspose", "MatMul"} & {node.op_type for node in model.graph.node}
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (ours,), exact = session.run(None, {"X": x}), graph.module(torch.tensor(x))[0].numpy()
    assert (ours - exact).std() < 0.04 * (exact - exact.mean(axis=(0, 1))).std()
    assert np.array_equal(session.run(None, {"X": x[1:2]})[0], ours[1:2])


def spectrum_db(audio):
    samples = Resampler(audio.sample_rate, 16000).push(audio.samples, True)
    return 20 * np.log10(np.exp(log_mel(samples)) + QUIETEST)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_int8_keeps_the_length_and_the_spectrum(pipeline):
    clips = []
    for precision in ("int8", "fp32"):
        with local_runner(pipeline, precision) as runner:
            clips.append(answer(runner, 1, SENTENCE if pipeline in SPEAKING else speech(2)))
    narrow, exact = map(spectrum_db, clips)
    if pipeline in SPEAKING:
        assert len(clips[0].samples) == len(clips[1].samples)
    frames = min(len(narrow), len(exact))
    assert 0 < np.abs(narrow[:frames].mean(axis=0) - exact[:frames].mean(axis=0)).mean() < 1


def test_fp32_is_served_on_request_and_streams_as_it_does_whole(client):
    options = {"model": "emoq_tts", "seed": 3}
    with serving("--models=emoq_tts", "--precision=fp32") as served, Client(served.url) as exact:
        assert exact.voices()["models"]["emoq_tts"]["precision"] == "fp32"
        whole = exact.synthesize(SENTENCE, **options).samples
        assert_same(Audio.join(exact.stream(SENTENCE, **options)).samples, whole)
    assert client.voices()["models"]["emoq_tts"]["precision"] == "int8"
    assert np.abs(client.synthesize(SENTENCE, **options).samples - whole).max() > 1e-3

import dataclasses
import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import affetto
from safetensors.torch import save_file
from torch import nn

from affetto_client import AffettoError, Client, InvalidArgumentError
from affetto_export.cache import cache_key, export_all
from affetto_export.engines import build_engine, installed_library
from affetto_export.graphs import Graph, export_graph, verify
from affetto_export.repository import TEMPLATES, fitted_config, read_config
from affetto_models.catalogue import bundled, read_header
from affetto_models.user_cache import cached_folder
from affetto_server.launcher import running_server
from affetto_spec.limits import MAX_BATCH
from affetto_spec.pipelines import PIPELINES, Manifest
from affetto_spec.stages import Axis, Port, Stage
from affetto_spec.wire import SPEECH_INPUTS


@pytest.fixture(scope="module")
def stages():
    return [stage for export in export_all(None, []) for stage in Manifest.read(export).stages()]


def test_checked_in_configs_match_the_declared_stages(stages):
    configs = {path.parent.name: read_config(path.parent) for path in TEMPLATES.glob("*/*.pbtxt")}
    graphs = {name for name, config in configs.items() if config.backend == "onnxruntime"}
    assert graphs == {stage.name for stage in stages}
    for stage in stages:
        assert configs[stage.name] == fitted_config(TEMPLATES / stage.name, stage)
        assert 1 <= configs[stage.name].max_batch_size <= MAX_BATCH
        assert configs[stage.name].HasField("dynamic_batching")
    for name in (pipeline + suffix for pipeline in PIPELINES for suffix in ("", "_stream")):
        assert [tensor.name for tensor in configs[name].input] == list(SPEECH_INPUTS)


def test_every_stage_builds_an_engine_and_the_repository_serves(stages, tmp_path):
    folder = tmp_path / "repository"
    done = affetto("export", "--target=tensorrt", "-o", folder)
    assert done.returncode == 0, done.stderr
    for stage in stages:
        assert (folder / stage.name / "1/model.plan").stat().st_size > 100_000
    with running_server(folder) as server, Client(server.url) as client:
        assert client.synthesize("Hello.").seconds > 0.2
    again = affetto("export", "-o", folder)
    assert again.returncode == 2
    assert "already exists" in again.stderr


class Upsampler(nn.Module):
    def __init__(self):
        super().__init__()
        self.pre = nn.Conv1d(4, 6, 5, dilation=2)
        self.up = nn.ConvTranspose1d(6, 3, 8, 4, padding=2)

    def forward(self, x):
        return (self.up(self.pre(x).tanh() * x[:, :1, 4:-4]),)


UPSAMPLER = Stage("up", (Port("X", (4, Axis(offset=8))),), (Port("Y", (3, Axis(4))),), (2, 9, 40))


@pytest.fixture(scope="module")
def upsampler(tmp_path_factory):
    graph, path = Graph(UPSAMPLER, Upsampler()), tmp_path_factory.mktemp("up") / "up.onnx"
    export_graph(graph, path)
    return graph, path


def test_surgery_leaves_only_2d_convolutions_and_the_same_result(upsampler):
    graph, path = upsampler
    model = onnx.load(path)
    ranks = {tensor.name: len(tensor.dims) for tensor in model.graph.initializer}
    convs = [node for node in model.graph.node if node.op_type.startswith("Conv")]
    assert [(node.op_type, ranks[node.input[1]]) for node in convs] == [("Conv", 4)] * 2
    x = torch.randn(2, 4, 137)
    (ours,) = onnxruntime.InferenceSession(path).run(None, {"X": x.numpy()})
    np.testing.assert_allclose(ours, graph.module(x)[0].detach(), atol=1e-5)


def test_a_graph_that_differs_from_pytorch_is_refused(upsampler):
    with pytest.raises(AffettoError, match="differs from PyTorch"):
        verify(Graph(UPSAMPLER, Upsampler()), upsampler[1])


def test_a_profile_that_the_graph_cannot_run_fails_the_build(upsampler, tmp_path):
    too_short = dataclasses.replace(UPSAMPLER, lengths=(-6, 9, 40))
    with pytest.raises(AffettoError, match="cannot build"):
        build_engine(installed_library(), too_short, upsampler[1], tmp_path / "model.plan")


def test_the_cache_fills_once_and_never_shows_half_an_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path))
    fills = []

    def fill(folder):
        fills.append((folder / "graph").write_text("whole"))
        if len(fills) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("entry", fill)
    assert not (tmp_path / "entry").exists()
    assert cached_folder("entry", fill) == cached_folder("entry", fill)
    assert len(fills) == 2
    (tmp_path / "entry/graph").write_text("w")
    assert (cached_folder("entry", fill) / "graph").read_text() == "whole"


def test_the_cache_key_follows_the_weights(tmp_path):
    copy, data = tmp_path / "copy", bundled("dets").read_bytes()
    copy.write_bytes(data)
    assert cache_key(copy) == cache_key(bundled("dets"))
    copy.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert cache_key(copy) != cache_key(bundled("dets"))


def test_unusable_checkpoints_are_named(tmp_path):
    cut, future = tmp_path / "cut", tmp_path / "future"
    cut.write_bytes(bundled("dets").read_bytes()[:-10])
    save_file({}, future, {"affetto": json.dumps({"format": 99, "model": "dets", "config": {}})})
    for path, cause in ((cut, "not a whole"), (future, "format 99"), (tmp_path, "not a file")):
        with pytest.raises(InvalidArgumentError, match=cause):
            read_header(path)
    with pytest.raises(InvalidArgumentError, match="holds hifigan"):
        export_all(["dets"], [bundled("hifigan")])

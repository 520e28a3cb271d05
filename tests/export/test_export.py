import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
import torch
from helpers import affetto, really_rounded, wait_for
from safetensors.torch import save_file
from torch import nn

from affetto_client import AffettoError, InvalidArgumentError
from affetto_export.cache import cache_key, export_all
from affetto_export.configs import fitted_config, read_config
from affetto_export.engines import engine_check
from affetto_export.engines.plans import Platform, build_engines
from affetto_export.exportable import Graph
from affetto_export.graphs import trace, verify
from affetto_export.precision import mixed
from affetto_export.repository import TEMPLATES
from affetto_export.traces.binding import bind, finish
from affetto_models.catalogue import bundled, read_header
from affetto_spec.cache.entries import cached_folder, is_cached
from affetto_spec.cache.wheels import SILERO
from affetto_spec.limits import MAX_BATCH
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import CONVERTING, SPEAKING, owner_of
from affetto_spec.stages import Axis, Port, Stage
from affetto_spec.wire import CONVERSION_INPUTS, SPEECH_INPUTS


@pytest.fixture(scope="module")
def stages():
    return [stage for export in export_all(None, []) for stage in Manifest.read(export).stages()]


def test_checked_in_configs_match_the_declared_stages(stages):
    configs = {path.parent.name: read_config(path) for path in TEMPLATES.glob("*/*.pbtxt")}
    graphs = {name for name, config in configs.items() if config.backend == "onnxruntime"}
    assert graphs == {stage.name for stage in stages}
    for stage in stages:
        assert configs[stage.name] == fitted_config(configs[stage.name], stage)
        assert int(configs[stage.name].parameters["intra_op_thread_count"].string_value) > 0
        assert 1 <= configs[stage.name].max_batch_size <= MAX_BATCH
        assert configs[stage.name].HasField(
            "sequence_batching" if stage.states else "dynamic_batching"
        )
    for name in (pipeline + suffix for pipeline in SPEAKING for suffix in ("", "_stream")):
        assert [tensor.name for tensor in configs[name].input] == list(SPEECH_INPUTS)
    for name in CONVERTING:
        assert [tensor.name for tensor in configs[name].input] == list(CONVERSION_INPUTS)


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
    onnx.save(finish(bind(trace(graph), {}), UPSAMPLER), path)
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
    (tmp_path / "up/1").mkdir(parents=True)
    shutil.copy(upsampler[1], tmp_path / "up/1/model.onnx")
    too_short = dataclasses.replace(UPSAMPLER, lengths=(-6, 9, 40))
    with pytest.raises(AffettoError, match="cannot build"):
        build_engines(tmp_path, [too_short], Platform.find(), "fp32")
    assert not (tmp_path / "up/1/model.plan").exists()


def test_a_plan_is_rebuilt_only_when_it_is_stale(upsampler, tmp_path):
    (tmp_path / "up/1").mkdir(parents=True)
    shutil.copy(upsampler[1], tmp_path / "up/1/model.onnx")
    here, stamp = Platform.find(), tmp_path / "up/1/plan.json"
    assert build_engines(tmp_path, [UPSAMPLER], here, "mixed") == ["up"]
    assert build_engines(tmp_path, [UPSAMPLER], here, "mixed") == []
    for changed in ({"gpu": "another"}, {"version": "0.1"}):
        stamp.write_text(json.dumps(json.loads(stamp.read_text()) | changed, indent=1))
        assert build_engines(tmp_path, [UPSAMPLER], here, "mixed") == ["up"]


def test_the_engine_check_refuses_nan_and_drift(upsampler):
    run = engine_check.in_onnx_runtime(upsampler[1])
    engine_check.check(UPSAMPLER, upsampler[1], run, "fp32")
    for factor, cause in ((np.nan, "NaN"), (1.05, "drifts")):
        with pytest.raises(AffettoError, match=cause):
            engine_check.check(
                UPSAMPLER, upsampler[1], lambda x, k=factor: {"Y": run(x)["Y"] * k}, "mixed"
            )


def test_an_engine_that_drifts_in_mixed_precision_is_built_again_in_fp32(upsampler):
    exact = engine_check.in_onnx_runtime(upsampler[1])

    def built(**factors):
        def run(plan):
            return lambda feed: {"Y": exact(feed)["Y"] * factors[plan.decode()]}

        return engine_check.build_checked(UPSAMPLER, upsampler[1], "mixed", str.encode, run)

    assert built(mixed=1.01) == (b"mixed", None)
    plan, reason = built(mixed=1.2, fp32=1)
    assert plan == b"fp32"
    assert "drifts" in reason
    with pytest.raises(AffettoError, match="fp32 engine"):
        built(mixed=1.2, fp32=1.2)


def test_another_gpu_or_version_does_not_get_these_timings():
    kinds = ("11.1", "NVIDIA H100"), ("11.2", "NVIDIA H100"), ("11.1", "NVIDIA L4")
    assert len({Platform("tensorrt", *kind, 90).timings_file for kind in kinds}) == 3


def test_mixed_precision_really_rounds_in_onnx_runtime(upsampler):
    run = engine_check.in_onnx_runtime(really_rounded(mixed(onnx.load(upsampler[1]))))
    assert not np.isfinite(run({"X": np.full((1, 4, 10), 1e6, np.float32)})["Y"]).all()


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


def test_a_graph_that_changed_at_the_same_size_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path))

    def graph():
        return cached_folder("entry", lambda to: (to / "graph").write_text("whole"), True) / "graph"

    graph().write_text("\0" * 5)
    assert not is_cached("entry")
    assert graph().read_text() == "whole"


def test_the_cache_command_lists_and_clears_only_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path))
    entry = cached_folder("entry", lambda to: (to / "graph").write_bytes(bytes(2_000_000)))
    (letters := tmp_path / "letters").mkdir()
    (letters / "index.txt").write_text("mine")
    assert affetto("cache", "list").stdout.split()[:3] == ["2.0", "MB", "entry"]
    assert affetto("cache", "clear", "--models=dets").returncode == 2
    assert entry.exists()
    assert affetto("cache", "clear").returncode == 0
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [letters]


def test_a_published_file_that_is_not_the_pinned_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path))
    (other := tmp_path / "other.onnx").write_text("another detector")
    with pytest.raises(AffettoError, match="does not hold the expected"):
        SILERO.path(spare=other)
    assert not is_cached(SILERO.entry)


def test_export_workers_end_when_their_parent_is_killed():
    code = (
        "import os, time; from affetto_export.workers import worker_pool; pool = worker_pool(1); "
        "print(pool.submit(os.getpid).result(), flush=True); pool.submit(time.sleep, 90).result()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == "zombie", 10)


def test_a_name_that_starts_with_anothers_keeps_its_own_models(monkeypatch):
    monkeypatch.setattr("affetto_spec.pipelines.MODELS", ("dualvc", "dualvc2", "dualvc_big"))
    names = "dualvc_stream", "dualvc2", "dualvc2_step", "dualvc_big_step", "voices"
    assert list(map(owner_of, names)) == ["dualvc", "dualvc2", "dualvc2", "dualvc_big", None]


def test_the_cache_key_follows_the_weights(tmp_path):
    copy, data = tmp_path / "copy", bundled("dets").read_bytes()
    copy.write_bytes(data)
    assert cache_key((copy,)) == cache_key((bundled("dets"),))
    copy.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert cache_key((copy,)) != cache_key((bundled("dets"),))


def test_unusable_checkpoints_are_named(tmp_path):
    cut, future = tmp_path / "cut", tmp_path / "future"
    cut.write_bytes(bundled("dets").read_bytes()[:-10])
    save_file({}, future, {"affetto": json.dumps({"format": 99, "model": "dets", "config": {}})})
    for path, cause in ((cut, "not a whole"), (future, "format 99"), (tmp_path, "not a file")):
        with pytest.raises(InvalidArgumentError, match=cause):
            read_header(path)
    with pytest.raises(InvalidArgumentError, match="holds hifigan"):
        export_all(["dets"], [bundled("hifigan")])

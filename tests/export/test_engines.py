"""Every stage as TensorRT would get it: its engines, its configs and its mixed-precision graph."""

import json

import numpy as np
import onnx
import pytest
from helpers import affetto, really_rounded

from affetto_client import Client
from affetto_export.configs import CONFIG, TENSORRT_CONFIG, capture_cuda_graphs, read_config
from affetto_export.engines import engine_check
from affetto_export.examples import example_feed
from affetto_export.precision import MARK, mixed
from affetto_export.repository import stages_in
from affetto_kernels.names import OPERATOR
from affetto_server.launch.launcher import running_server
from affetto_spec.stages import LARGEST_SHAPES

KEPT_IN_FP32 = {"LayerNormalization", "Softmax", "GRU", "LSTM", "Scan", "Sin", "Cos", "Exp", "Log"}
LOUD_AND_SILENT = {
    "PCM": (lambda x: (x * 40).clip(-1, 1), np.zeros_like),
    "MEL": (lambda x: x + 5, lambda x: x * 0 - 11.5),
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines") / "repository"
    done = affetto("export", "--precision=fp32", "-o", folder)
    assert done.returncode == 0, done.stderr
    return folder


def assert_built(repository, precision, count):
    stages = stages_in(repository)
    assert len(stages) == count
    for folder in (repository / stage.name / "1" for stage in stages):
        assert (folder / "model.plan").stat().st_size > 100_000
        assert json.loads((folder / "plan.json").read_text())["precision"] == precision


def test_every_stage_builds(repository):
    done = affetto("export", "--target=tensorrt", "--refresh", "-o", repository)
    assert done.returncode == 0, done.stderr
    assert_built(repository, "mixed", 15)


def test_engines_are_not_built_from_int8_graphs(tmp_path):
    assert affetto("export", "--models=emoq_tts", "-o", tmp_path).returncode == 0
    done = affetto("export", "--target=tensorrt", "--refresh", "-o", tmp_path)
    assert done.returncode == 2
    assert "--precision fp32" in done.stderr


def test_a_pipeline_builds_in_fp32(tmp_path):
    options = "--target=tensorrt", "--precision=fp32", "--models=emoq_tts"
    done = affetto("export", *options, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert_built(tmp_path, "fp32", 3)


def test_an_exported_repository_serves_and_is_not_overwritten(repository):
    with running_server(repository) as server, Client(server.url) as client:
        assert client.synthesize("Hello.", model="dets").seconds > 0.2
    again = affetto("export", "-o", repository)
    assert again.returncode == 2
    assert "already exists" in again.stderr


def declared(values):
    kinds = {onnx.TensorProto.FLOAT: 11, onnx.TensorProto.INT32: 8}  # Triton's numbers for them.
    tensors = {value.name: value.type.tensor_type for value in values}
    return {
        name: (kinds[t.elem_type], [d.dim_value or -1 for d in t.shape.dim[1:]])
        for name, t in tensors.items()
    }


def test_every_config_parses_and_fits_its_graph(repository):
    captured = set()
    for path in repository.rglob("*.pbtxt"):
        assert read_config(path).name == path.relative_to(repository).parts[0]
    for stage in stages_in(repository):
        model = onnx.load(repository / stage.name / "1/model.onnx")
        largest = json.loads({p.key: p.value for p in model.metadata_props}[LARGEST_SHAPES])
        for name in (CONFIG, TENSORRT_CONFIG):
            config = read_config(repository / stage.name / name)
            states = config.sequence_batching.state
            for side, tensors in (("input", config.input), ("output", config.output)):
                named = [(t.name, t) for t in tensors] + [
                    (getattr(s, f"{side}_name"), s) for s in states
                ]
                assert {n: (t.data_type, list(t.dims)) for n, t in named} == declared(
                    getattr(model.graph, side)
                )
            assert all(state.initial_state[0].dims == state.dims for state in states)
            assert config.max_batch_size <= largest[stage.inputs[0].name][0]
        assert (config.backend, config.instance_group[0].kind) == ("tensorrt", 1)
        capture_cuda_graphs(config, stage)
        for spec in config.optimization.cuda.graph_spec:
            captured.add(stage.name)
            assert set(spec.input) == {port.name for port in stage.inputs}
            assert all(
                np.less_equal([spec.batch_size, *spec.input[n].dim], largest[n]).all()
                for n in spec.input
            )
    assert {"hifigan", "dets_decoder"} <= captured


def test_the_gated_attention_is_one_node_with_a_body(repository):
    model = onnx.load(repository / "diff_emotion_vc_decoder/1/model.onnx")
    assert [node.op_type for node in model.graph.node].count(OPERATOR) == 4
    assert [function.name for function in model.functions] == [OPERATOR]


def test_mixed_graphs_stay_finite_and_close(repository):
    for stage in stages_in(repository):
        path = repository / stage.name / "1/model.onnx"
        graph = mixed(onnx.load(path))
        halved = {node.op_type for node in graph.graph.node if node.name.startswith(MARK)}
        assert not halved & KEPT_IN_FP32
        durations = stage.name.endswith(("s_encoder", "s_reference"))
        assert bool(halved) != durations, stage.name
        if not halved:
            continue
        exact, ours = map(engine_check.in_onnx_runtime, (path, really_rounded(graph)))
        longest = example_feed(stage, 1, stage.lengths[-1])
        first = stage.inputs[0].name
        loud, silent = LOUD_AND_SILENT.get(first, (lambda x: x * 4, np.zeros_like))
        for case, change in (("longest", np.copy), ("loud", loud), ("silent", silent)):
            feed = longest | {first: change(longest[first])}
            engine_check.compare(f"{stage.name}, {case},", ours(feed), exact(feed), "mixed")

"""The checked-in traces are what PyTorch computes today, whatever the weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from affetto_export import graphs
from affetto_export.cache import checkpoints_for, fitting_trace
from affetto_export.traces.making import bind_trace
from affetto_models.catalogue import FORMAT_VERSION, bundled, read_header, read_tensors
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import MODELS


def changed(path, folder, edit=lambda config, tensors: None):
    header, tensors, rng = read_header(path), read_tensors(path), np.random.default_rng(0)
    for name, x in tensors.items():
        if x.dtype == np.float32:
            tensors[name] = np.asarray(x * rng.uniform(0.9, 1.1, x.shape), np.float32)
    edit(header.config, tensors)
    fields = {"format": FORMAT_VERSION, "model": header.model, "config": header.config}
    save_file(tensors, folder / path.name, {"affetto": json.dumps(fields)})
    return folder / path.name


def assert_binds(checkpoints, folder):
    trace, model = fitting_trace(checkpoints), graphs.load(checkpoints)
    assert trace, "run `affetto trace`"
    assert trace.manifest == model.manifest
    bind_trace(trace, checkpoints, "fp32", folder)
    for graph in model.graphs:
        graph.module.eval()
        graphs.verify(graph, folder / f"{graph.stage.name}.onnx")


@pytest.mark.parametrize("model", MODELS)
def test_a_trace_matches_pytorch_on_other_weights(model, tmp_path):
    assert_binds(tuple(changed(p, tmp_path) for p in checkpoints_for(None, [])[model]), tmp_path)


def test_another_voice_needs_no_new_trace(tmp_path):
    def add_a_voice(config, tensors):
        inventory = config["inventory"]
        inventory["voices"]["anna"] = len(inventory["speakers"])
        inventory["speakers"].append("anna")
        for name in ("backbone.speakers.weight", "backbone.mean_log_f0"):
            tensors[name] = np.concatenate([tensors[name], tensors[name][:1]])

    assert_binds((changed(bundled("emoq_tts"), tmp_path, add_a_voice),), tmp_path)
    assert "anna" in Manifest.read(tmp_path).pitches_hz


@pytest.mark.parametrize(
    "edit",
    [
        lambda config, _: config.update(voiced_noise=0.77),
        lambda _, tensors: tensors.update({"pre.bias": tensors["pre.bias"][1:]}),
    ],
    ids=["setting", "shape"],
)
def test_another_network_does_not_get_the_trace(edit, tmp_path):
    assert not fitting_trace((changed(bundled("hifigan"), tmp_path, edit),))

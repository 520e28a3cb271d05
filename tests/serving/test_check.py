"""`affetto check`, against a good server and against one with wrong weights."""

import json

import numpy as np
import onnx
import pytest
from helpers import affetto, serving


def check(url, folder):
    done = affetto("check", f"--url={url}", "--json=out.json", cwd=folder)
    rows = json.loads((folder / "out.json").read_text())["rows"]
    assert all(name in done.stdout for name in rows)
    return done.returncode, rows


@pytest.mark.parametrize("way", ["server", "scheduled"])
def test_a_good_server_passes_on_every_model(request, way, tmp_path):
    status, rows = check(request.getfixturevalue(way).url, tmp_path)
    assert {row["result"] for row in rows.values()} == {"ok"}
    assert (status, len(rows)) == (0, 18)


def test_a_stage_with_wrong_weights_fails_its_models_alone(server, tmp_path):
    repository = tmp_path / "repository"
    assert affetto("export", "--models=diemo_tts,emoq_tts", "-o", repository).returncode == 0
    model = onnx.load(path := repository / "emoq_tts_decoder/1/model.onnx")
    largest = max(model.graph.initializer, key=lambda tensor: np.prod(tensor.dims))
    swapped = onnx.numpy_helper.to_array(largest)[::-1].copy()
    largest.CopyFrom(onnx.numpy_helper.from_array(swapped, largest.name))
    onnx.save(model, path)
    with serving(f"--repository={repository}") as served:
        status, rows = check(served.url, tmp_path)
    assert status == 1
    for name, row in rows.items():
        assert row["failed"] == (row["requests"] if name.startswith("emoq_tts") else 0), name

import io
import subprocess
import sys
import time
import wave

import numpy as np
import tritonclient.grpc as triton
from tritonclient.utils import np_to_triton_dtype

SENTENCE = "The ferry left before the fog had lifted, and nobody saw it go."
AFFETTO = [sys.executable, "-m", "affetto_cli"]


def affetto(*arguments, stdin=b"", **options):
    command = [*AFFETTO, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=280, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def wav_bytes(samples, rate):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return buffer.getvalue()


def assert_same(ours, theirs):
    assert np.abs(theirs).max() > 0.02
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


def tensors(**arrays):
    inputs = []
    for name, array in arrays.items():
        inputs.append(triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array)
    return inputs


def counts(url, model):
    """The requests that a model has answered, and the batches that it ran them in."""
    with triton.InferenceServerClient(url) as stock:
        (stats,) = stock.get_inference_statistics(model).model_stats
    return stats.inference_count, stats.execution_count


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)

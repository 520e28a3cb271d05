import io
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
import wave
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import psutil
import tritonclient.grpc as triton
from tritonclient.utils import np_to_triton_dtype

SENTENCE = "The ferry left before the fog had lifted, and nobody saw it go."
AFFETTO = [sys.executable, "-m", "affetto_cli"]


def affetto(*arguments, stdin=b"", command=AFFETTO, **options):
    command = [*command, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=800, **options)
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


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in sockets]


def get(url):
    with urllib.request.urlopen(url, timeout=10) as page:
        return page.read().decode()


def metric(port, name, **labels):
    """The sum of the series with these labels."""
    rows = re.findall(rf"(?m)^{name}{{(.*)}} (\S+)$", get(f"http://127.0.0.1:{port}/metrics"))
    assert rows, f"there is no {name}"
    return sum(float(x) for own, x in rows if all(f'{k}="{v}"' in own for k, v in labels.items()))


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    http_port: int
    metrics_port: int
    gateway_port: int
    riva_port: int
    log: Path | None

    @property
    def gateway(self):
        return f"http://127.0.0.1:{self.gateway_port}"

    @property
    def triton(self):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if child.name() == "tritonserver")

    @property
    def triton_url(self):
        """Past the door, where the inner models can be called."""
        options = dict(x.split("=", 1) for x in self.triton.cmdline() if "=" in x)
        return f"{options['--grpc-address']}:{options['--grpc-port']}"

    def logged(self, request_id):
        """The log's lines for one request, once there are any."""

        def lines():
            own = f'"id": "{request_id}"'
            return [json.loads(x) for x in self.log.read_text().splitlines() if own in x]

        wait_for(lines)
        return lines()


@contextmanager
def serving(*options, log=None, command=AFFETTO, **variables):
    """`affetto serve` on free ports."""
    ports = free_ports(4)
    flags = [
        f"--{name}-port={port}"
        for name, port in zip(("http", "metrics", "gateway", "riva"), ports, strict=True)
    ]
    command = [*command, "serve", "--grpc-port=0", *flags, *map(str, options)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with (
        log.open("w") if log else nullcontext() as stderr,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
        ) as process,
    ):
        try:
            yield Served(process, process.stdout.readline().split()[-1], *ports, log)
        finally:
            process.terminate()
            process.wait(90)


def regions_of(pid):
    """The shared memory that a Triton has made."""
    prefix = re.search(r"affetto_[0-9a-f]{12}_", Path(f"/proc/{pid}/cmdline").read_text())[0]
    return lambda: list(Path("/dev/shm").glob(f"{prefix}*"))


def really_rounded(model):
    """A mixed graph's bytes, with each fp16 tensor passed through a node that hides its Cast.

    On the CPU, ONNX Runtime would otherwise cancel the casts, and compute as if in fp32.
    """

    def hide(graph):
        nodes = []
        for node in graph.node:
            for attribute in (a for a in node.attribute if a.HasField("g")):
                hide(attribute.g)
            nodes.append(node)
            if "/fp16" in (name := node.output[0]):
                node.output[0] = f"{name}/raw"
                nodes.append(onnx.helper.make_node("Shape", [node.output[0]], [f"{name}/shape"]))
                nodes.append(
                    onnx.helper.make_node("Reshape", [node.output[0], f"{name}/shape"], [name])
                )
        del graph.node[:]
        graph.node.extend(nodes)

    hide(model.graph)
    return model.SerializeToString()

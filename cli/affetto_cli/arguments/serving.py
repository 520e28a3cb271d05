"""The commands that serve, and prepare what is served."""

import argparse
from pathlib import Path

from affetto_cli import (
    building,
    serving,
)
from affetto_cli.arguments.common import (
    Command,
    add_checkpoints,
    add_fronts,
    add_models,
    add_precision,
    add_voices,
    alias,
    capacity,
    http_url,
    origin,
)
from affetto_cli.speech.options import add_options, count
from affetto_spec.manifest import TARGETS
from affetto_spec.pipelines import MODELS


def add_commands(command: Command) -> None:
    sub = command(serving.serve)
    add_models(sub)
    add_precision(sub)
    add_checkpoints(sub)
    sub.add_argument("--repository", type=Path, help="serve a folder from `affetto export`")
    sub.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    sub.add_argument(
        "--grpc-port", type=int, default=8001, help="default: %(default)s; 0 takes a free one"
    )
    sub.add_argument(
        "--metrics-port", type=int, default=8002, help="default: %(default)s; 0 closes it"
    )
    sub.add_argument(
        "--gateway-port", type=int, default=8080, help="default: %(default)s; 0 closes it"
    )
    sub.add_argument("--http-port", type=int, default=0, help="KServe's HTTP; closed by default")
    sub.add_argument(
        "--triton-grpc-port",
        type=int,
        default=0,
        help="Triton's own gRPC, on loopback, past the door and its keys; closed by default",
    )
    sub.add_argument(
        "--keys", type=Path, metavar="FILE", help="a table of name, key and max_requests"
    )
    sub.add_argument(
        "--doors", type=count, metavar="N", help="processes on the ports (default: by the cores)"
    )
    sub.add_argument("--riva-port", type=int, default=0, help="Riva's API; closed by default")
    sub.add_argument(
        "--wyoming-port", type=int, default=0, help="for Home Assistant; closed by default"
    )
    sub.add_argument(
        "--voice-alias",
        type=alias,
        action="append",
        default=[],
        metavar="NAME=VOICE",
        help="let a name such as alloy stand for a voice, or voice.emotion; may be repeated",
    )
    sub.add_argument(
        "--allow-origin",
        type=origin,
        action="append",
        default=[],
        metavar="URL",
        help="let this site's pages call the gateway; may be repeated",
    )
    sub.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name by which a gateway with no token is reached; may be repeated",
    )
    add_options(sub, ["lexicon"])
    add_voices(sub)
    sub.add_argument("--log-level", choices=("debug", "info", "warning", "error"), default="info")
    sub.add_argument("--otlp-url", type=http_url, metavar="URL", help="send traces here")
    sub.add_argument(
        "--trace-every", type=count, default=100, metavar="N", help="requests (default: 100)"
    )
    sub.add_argument("--max-requests", type=capacity, metavar="N", help="at once, for each model")
    sub.add_argument(
        "--target",
        choices=TARGETS,
        default="onnx",
        help="the last two are for NVIDIA's container",
    )
    sub.add_argument(
        "--triton-ensembles",
        action="store_true",
        help="have Triton schedule the inner models on a CPU too, which is slower",
    )
    sub.add_argument("--cuda-graphs", action="store_true", help="tensorrt: see docs/gpu.md first")
    sub.add_argument("--cores", type=count, metavar="N", help="to size for (default: all usable)")
    add_fronts(sub)
    sub.add_argument("--token-file", type=Path, metavar="FILE", help="default: $AFFETTO_TOKEN")
    sub.add_argument("--tls-ca", help=argparse.SUPPRESS)
    sub.add_argument("--tls-cert", type=Path, metavar="PEM")
    sub.add_argument("--tls-key", type=Path, metavar="PEM")
    sub.add_argument(
        "--allow-anonymous", action="store_true", help="listen beyond loopback with no token"
    )

    sub = command(building.export)
    sub.add_argument("-o", "--output", type=Path, required=True, help="a new or empty folder")
    sub.add_argument("--target", choices=("onnx", "tensorrt"), default="onnx")
    sub.add_argument(
        "--precision", choices=("int8", "mixed", "fp32"), help="default: int8, or mixed for engines"
    )
    sub.add_argument(
        "--refresh", action="store_true", help="only rebuild the stale engines of an earlier export"
    )
    add_models(sub)
    add_checkpoints(sub)

    sub = command(building.cache)
    sub.add_argument("verb", choices=("prepare", "list", "clear"))
    add_precision(sub)
    add_models(sub)
    add_checkpoints(sub)

    sub = command(building.trace)
    sub.add_argument("names", nargs="+", choices=MODELS, metavar="MODEL")
    sub.add_argument(
        "--weights-only", action="store_true", help="keep the traces, and only calibrate"
    )

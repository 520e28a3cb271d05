"""The kinds of value, and the options, that several commands take."""

import argparse
import math
import re
from collections.abc import Callable, Collection
from pathlib import Path

from affetto_cli.speech.options import count
from affetto_spec.limits import MAX_REQUESTS
from affetto_spec.pipelines import PIPELINES, SPEAKING

Command = Callable[[Callable[[argparse.Namespace], None]], argparse.ArgumentParser]
"""Adds the command that a function runs, under the function's name."""


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def capacity(text: str) -> int:
    if count(text) > MAX_REQUESTS:
        raise argparse.ArgumentTypeError(f"{text} is over the limit of {MAX_REQUESTS}")
    return int(text)


def pipelines(text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    if unknown := [name for name in names if name not in PIPELINES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(PIPELINES)}")
    return names


def origin(text: str) -> str:
    if not re.fullmatch(r"\*|[a-z][a-z+.-]*://[^/\s]+", origin := text.lower().removesuffix("/")):
        raise argparse.ArgumentTypeError(f"{text!r} is not like https://example.com")
    return origin


def alias(text: str) -> tuple[str, str]:
    name, _, voice = map(str.strip, text.partition("="))
    if not (name and voice):
        raise argparse.ArgumentTypeError(f"{text!r} is not like alloy=anna")
    return name.lower(), voice


def http_url(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like http://collector:4318/v1/traces")
    return text


def _add_training(sub: argparse.ArgumentParser) -> None:
    budget = sub.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=positive, default=30.0, help="default: %(default)s")
    budget.add_argument("--steps", type=count, help="an exact number for each phase")
    sub.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is one")
    sub.add_argument("--scale", type=count, metavar="N", help="batches N times as large, for a GPU")
    sub.add_argument("--seed", type=int, default=0)


def add_checkpoints(sub: argparse._ActionsContainer) -> None:
    sub.add_argument(
        "--checkpoint",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="weights from `affetto train`, in place of the bundled ones; may be repeated",
    )


def add_precision(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--precision", choices=("int8", "fp32"), help="of the CPU's graphs (default: int8)"
    )


def add_server_choice(sub: argparse.ArgumentParser) -> None:
    group = sub.add_mutually_exclusive_group()
    group.add_argument("--url", metavar="HOST:PORT", help="default: start a private server")
    add_checkpoints(group)
    add_precision(sub)
    sub.add_argument("--tls", action="store_true", help="the server at --url uses TLS")
    add_credentials(sub)


def add_credentials(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--token-file", type=Path, metavar="FILE", help="default: $AFFETTO_TOKEN")
    sub.add_argument(
        "--tls-ca", type=Path, metavar="PEM", help="what signed the server's certificate"
    )


def add_models(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--models",
        type=pipelines,
        metavar="A,B",
        help=f"of {', '.join(PIPELINES)} (default: all)",
    )


def add_voices(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--voices", dest="voice_folder", type=Path, metavar="FOLDER", help="of `affetto clone`"
    )


def add_fronts(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--fronts",
        type=count,
        metavar="N",
        help="processes for each public model (default: by the cores)",
    )


def add_measuring(sub: argparse.ArgumentParser, models: Collection[str]) -> None:
    sub.add_argument("--model", choices=models, default=SPEAKING[0])
    sub.add_argument(
        "--piper",
        nargs="?",
        const="en_US-ljspeech-medium",
        metavar="VOICE",
        help="also measure piper-tts, on a hub name or .onnx file (default: %(const)s)",
    )
    sub.add_argument(
        "--kokoro",
        nargs="?",
        const="af_heart",
        metavar="VOICE",
        help="also measure Kokoro-82M, on a voice's name or .bin file (default: %(const)s)",
    )
    sub.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    add_server_choice(sub)

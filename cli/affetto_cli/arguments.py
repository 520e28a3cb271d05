"""The command line's grammar."""

import argparse
import math
import re
from collections.abc import Callable, Collection
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from affetto_cli import (
    benchmarking,
    building,
    cloning,
    converting,
    measuring,
    reading,
    serving,
    speaking,
)
from affetto_cli.speech.options import add_options
from affetto_cli.speech.options import count as _count
from affetto_spec.limits import MAX_REQUESTS
from affetto_spec.manifest import TARGETS
from affetto_spec.pipelines import CONVERTING, MODELS, PIPELINES, SPEAKING


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"affetto: error: {message}\n")


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def _capacity(text: str) -> int:
    if _count(text) > MAX_REQUESTS:
        raise argparse.ArgumentTypeError(f"{text} is over the limit of {MAX_REQUESTS}")
    return int(text)


def _pipelines(text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    if unknown := [name for name in names if name not in PIPELINES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(PIPELINES)}")
    return names


def _origin(text: str) -> str:
    if not re.fullmatch(r"\*|[a-z][a-z+.-]*://[^/\s]+", origin := text.lower().removesuffix("/")):
        raise argparse.ArgumentTypeError(f"{text!r} is not like https://example.com")
    return origin


def _alias(text: str) -> tuple[str, str]:
    name, _, voice = map(str.strip, text.partition("="))
    if not (name and voice):
        raise argparse.ArgumentTypeError(f"{text!r} is not like alloy=anna")
    return name.lower(), voice


def _http_url(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like http://collector:4318/v1/traces")
    return text


def _add_training(sub: argparse.ArgumentParser) -> None:
    budget = sub.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=_positive, default=30.0, help="default: %(default)s")
    budget.add_argument("--steps", type=_count, help="an exact number for each phase")
    sub.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is one")
    sub.add_argument(
        "--scale", type=_count, metavar="N", help="batches N times as large, for a GPU"
    )
    sub.add_argument("--seed", type=int, default=0)


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="affetto", description="Expressive speech on Triton Inference Server.")
    root.add_argument("--version", action="version", version=f"affetto {version('affetto')}")
    commands = root.add_subparsers(dest="command", required=True)

    def command(run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(action=run, voice_folder=None)
        return sub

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
            type=_pipelines,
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
            type=_count,
            metavar="N",
            help="of each public model (default: by the cores)",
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

    sub = command(speaking.say)
    sub.add_argument(
        "text", nargs="?", help="what to say, or a .txt, .md or .ssml file; - reads standard input"
    )
    sub.add_argument(
        "-o", "--output", type=Path, help="a file, or - for raw samples; with --batch, a folder"
    )
    sub.add_argument(
        "--batch", type=Path, metavar="FILE", help="a table of text, output and any options below"
    )
    add_options(sub)
    add_voices(sub)
    add_server_choice(sub)

    sub = command(reading.read)
    sub.add_argument("text", help="the text or its file; - reads standard input")
    sub.add_argument("--json", action="store_true", help="print one line of JSON for each text")
    sub.add_argument("--lines", action="store_true", help="each line is a text of its own")
    add_options(sub, ["language", "lexicon"])

    sub = command(converting.convert)
    sub.add_argument("audio", type=Path, help="a file; - reads one, or with --stream raw samples")
    sub.add_argument("-o", "--output", type=Path, required=True, help="- writes raw samples")
    sub.add_argument("--model", choices=CONVERTING, help="default: the one that the options need")
    sub.add_argument("--voice", help="see `affetto voices`")
    add_voices(sub)
    sub.add_argument("--stream", action="store_true", help="convert as the audio arrives")
    sub.add_argument(
        "--rate", type=_count, help="of raw samples on standard input (default: 16000)"
    )
    sub.add_argument("--reference", type=Path, metavar="AUDIO", help="take the emotion from this")
    sub.add_argument("--emotion", help="in place of --reference")
    sub.add_argument("--intensity", type=float, help="of --emotion, 0 to 1")
    sub.add_argument("--output-rate", type=_count, metavar="HZ", help="default: 16000")
    sub.add_argument("--speed", type=float, help="1 keeps the timing (default: the emotion's)")
    sub.add_argument("--steps", type=int, help="of the diffusion sampler")
    add_options(sub, ["seed", "bitrate", "loudness", "true_peak"])
    add_server_choice(sub)

    sub = command(cloning.clone)
    sub.add_argument("samples", type=Path, nargs="+", help="10 s to 10 minutes of audio in all")
    sub.add_argument(
        "-o", "--output", type=Path, required=True, help="such as voices/anna.safetensors"
    )

    sub = command(speaking.voices)
    add_voices(sub)
    sub.add_argument("--json", action="store_true", help="print the server's JSON")
    add_models(sub)
    add_server_choice(sub)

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
        "--doors", type=_count, metavar="N", help="processes on the ports (default: by the cores)"
    )
    sub.add_argument("--riva-port", type=int, default=0, help="Riva's API; closed by default")
    sub.add_argument(
        "--wyoming-port", type=int, default=0, help="for Home Assistant; closed by default"
    )
    sub.add_argument(
        "--voice-alias",
        type=_alias,
        action="append",
        default=[],
        metavar="NAME=VOICE",
        help="let a name such as alloy stand for a voice, or voice.emotion; may be repeated",
    )
    sub.add_argument(
        "--allow-origin",
        type=_origin,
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
    sub.add_argument("--otlp-url", type=_http_url, metavar="URL", help="send traces here")
    sub.add_argument(
        "--trace-every", type=_count, default=100, metavar="N", help="requests (default: 100)"
    )
    sub.add_argument("--max-requests", type=_capacity, metavar="N", help="at once, for each model")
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
    sub.add_argument("--cores", type=_count, metavar="N", help="to size for (default: all usable)")
    add_fronts(sub)
    add_credentials(sub)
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

    sub = command(building.teach)
    sub.add_argument("-o", "--output", type=Path, required=True, help="the corpus's folder")
    sub.add_argument(
        "--text", type=Path, nargs="+", required=True, metavar="FILE", help="one sentence a line"
    )
    sub.add_argument(
        "--voice", nargs="+", required=True, help="Kokoro's, such as af_heart, or their .bin files"
    )
    sub.add_argument(
        "--sentences", type=_count, default=500, help="for each voice (default: %(default)s)"
    )
    sub.add_argument(
        "--render",
        type=_count,
        default=100,
        help="how many of them as audio (default: %(default)s)",
    )
    sub.add_argument(
        "--actors",
        type=Path,
        nargs="+",
        default=[],
        metavar="CORPUS",
        help="emotional recordings, whose emotions the voices learn to play",
    )
    _add_training(sub)

    sub = command(building.train)
    sub.add_argument("recipe", choices=(*MODELS, building.HOMOGRAPHS))
    sub.add_argument(
        "--corpus",
        type=Path,
        action="append",
        required=True,
        help="recordings, or for some recipes a file of sentences; may be repeated",
    )
    sub.add_argument("--size", choices=("compact", "paper"), help="default: compact")
    sub.add_argument("--init", type=Path, metavar="FILE", help="start from this checkpoint")
    sub.add_argument(
        "--acoustic", type=Path, metavar="FILE", help="have the vocoder learn this model's mels"
    )
    sub.add_argument(
        "--encoder", type=Path, metavar="FILE", help="take its distilled emotion encoder"
    )
    sub.add_argument(
        "--references", type=Path, metavar="CORPUS", help="more recordings to tell emotions by"
    )
    sub.add_argument("--run", type=Path, help="the folder to resume from (default: runs/RECIPE)")
    _add_training(sub)
    sub.add_argument("--voice", help="the teacher: a Piper voice's hub name or .onnx file")
    sub.add_argument("--speaker", type=int, help="which of that voice's speakers")
    sub.add_argument("--hub", metavar="MODEL", help="where self-supervised features come from")
    sub.add_argument(
        "--layers",
        type=_count,
        nargs=2,
        metavar=("CONTENT", "EMOTION"),
        help="of that model (default: 4 3)",
    )
    sub.add_argument(
        "--only-emotions",
        action="store_true",
        default=None,
        help="give --init the corpus's emotions, and change nothing else",
    )
    sub.add_argument(
        "--harden",
        action="store_true",
        default=None,
        help="only teach the recogniser of --init to hear poor recordings",
    )
    sub.add_argument(
        "--no-orthogonality",
        action="store_true",
        default=None,
        help="leave that loss out",
    )

    sub = command(measuring.evaluate)
    sub.add_argument("--sentences", type=Path, metavar="FILE", help="default: 50 held-out ones")
    sub.add_argument("--language", metavar="CODE", help="score its default voice on --sentences")
    sub.add_argument(
        "--corpus",
        type=Path,
        action="append",
        help="recordings with a test split; most models need it",
    )
    sub.add_argument(
        "--panel",
        type=Path,
        action="append",
        metavar="CORPUS",
        help="actors whom no model trained on, such as RAVDESS (default: the first --corpus's)",
    )
    sub.add_argument(
        "--noise",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="recordings to mix into a voice converter's sources",
    )
    sub.add_argument(
        "--dev", action="store_true", help="use the development sentences, words and speakers"
    )
    sub.add_argument(
        "--voices", type=lambda text: text.split(","), metavar="A,B", help="default: all"
    )
    sub.add_argument("--samples", type=Path, metavar="FOLDER", help="write a page to listen on")
    sub.add_argument(
        "--figure", type=Path, metavar="PNG", help="draw pitch and energy by intensity"
    )
    sub.add_argument(
        "--clones", action="store_true", help="score voices cloned from the corpus's unseen readers"
    )
    add_measuring(sub, MODELS)

    sub = command(benchmarking.bench)
    sub.add_argument(
        "--streams",
        type=lambda text: [_count(part) for part in text.split(",")],
        metavar="N,M",
        help="concurrent streams to try (default: 1,4,16)",
    )
    sub.add_argument(
        "--seconds",
        type=_positive,
        help="for each row or cell, or of the whole load (default: 15, or 0.5 a cell)",
    )
    sub.add_argument("--text", help="default: a sentence of 20 words")
    kind = sub.add_mutually_exclusive_group()
    kind.add_argument("--overload", type=_positive, metavar="X", help="send X times the capacity")
    kind.add_argument(
        "--neighbours", action="store_true", help="time a short text beside the slowest ones"
    )
    kind.add_argument(
        "--interfaces",
        type=_pipelines,
        nargs="?",
        const=list(PIPELINES),
        metavar="A,B",
        help="call these models, or all, in every way, on a word, a sentence and a page",
    )
    kind.add_argument("--soak", action="store_true", help="call every model, and watch memory")
    kind.add_argument(
        "--whole", action="store_true", help="convert 6, 60 and 600 s, up to --seconds"
    )
    sub.add_argument("--plot", type=Path, metavar="PNG", help="draw latency against load")
    sub.add_argument(
        "--prometheus-port", type=_count, metavar="PORT", help="expose this side's view"
    )
    sub.add_argument("--chunk-ms", type=_positive, help="of a live stream (default: 160)")
    sub.add_argument(
        "--compare",
        choices=("direct", "ensembles"),
        action="append",
        help="also measure Triton's own port, or its own ensembles; may be repeated",
    )
    sub.add_argument("--unary", action="store_true", default=None, help="in place of streams")
    sub.add_argument(
        "--ceiling", action="store_true", default=None, help="with graphs that return at once"
    )
    add_fronts(sub)
    add_measuring(sub, PIPELINES)

    sub = command(measuring.check)
    sub.add_argument("--url", metavar="HOST:PORT", required=True, help="the deployment to test")
    sub.add_argument("--tls", action="store_true", help="it uses TLS")
    add_voices(sub)
    add_credentials(sub)
    add_checkpoints(sub)
    sub.add_argument("--repository", type=Path, help="the export that it serves")
    sub.add_argument("--json", type=Path, metavar="FILE", help="also write the table here")
    return root

"""The commands that score, time and check."""

from pathlib import Path

from affetto_cli import (
    benchmarking,
    measuring,
)
from affetto_cli.arguments.common import (
    Command,
    add_checkpoints,
    add_credentials,
    add_fronts,
    add_measuring,
    add_voices,
    pipelines,
    positive,
)
from affetto_cli.speech.options import count
from affetto_spec.pipelines import MODELS, PIPELINES


def add_commands(command: Command) -> None:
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
        type=lambda text: [count(part) for part in text.split(",")],
        metavar="N,M",
        help="concurrent streams to try (default: 1,4,16)",
    )
    sub.add_argument(
        "--seconds",
        type=positive,
        help="for each row or cell, or of the whole load (default: 15, or 0.5 a cell)",
    )
    sub.add_argument("--text", help="default: a sentence of 20 words")
    kind = sub.add_mutually_exclusive_group()
    kind.add_argument("--overload", type=positive, metavar="X", help="send X times the capacity")
    kind.add_argument(
        "--neighbours", action="store_true", help="time a short text beside the slowest ones"
    )
    kind.add_argument(
        "--interfaces",
        type=pipelines,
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
        "--prometheus-port", type=count, metavar="PORT", help="expose this side's view"
    )
    sub.add_argument("--chunk-ms", type=positive, help="of a live stream (default: 160)")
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

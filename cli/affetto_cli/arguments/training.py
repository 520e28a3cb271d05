"""The commands that teach and train."""

from pathlib import Path

from affetto_cli import (
    building,
)
from affetto_cli.arguments.common import Command, _add_training
from affetto_cli.speech.options import count
from affetto_spec.pipelines import MODELS


def add_commands(command: Command) -> None:
    sub = command(building.teach)
    sub.add_argument("-o", "--output", type=Path, required=True, help="the corpus's folder")
    sub.add_argument(
        "--text", type=Path, nargs="+", required=True, metavar="FILE", help="one sentence a line"
    )
    sub.add_argument(
        "--voice", nargs="+", required=True, help="Kokoro's, such as af_heart, or their .bin files"
    )
    sub.add_argument(
        "--sentences", type=count, default=500, help="for each voice (default: %(default)s)"
    )
    sub.add_argument(
        "--render",
        type=count,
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
        "--rehearse",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="keep the voices of --init, by having them say these sentences",
    )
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
        type=count,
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

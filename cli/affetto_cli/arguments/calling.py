"""The commands that speak, convert and clone."""

from pathlib import Path

from affetto_cli import (
    cloning,
    converting,
    reading,
    speaking,
)
from affetto_cli.arguments.common import Command, add_models, add_server_choice, add_voices
from affetto_cli.speech.options import add_options, count
from affetto_spec.pipelines import CONVERTING


def add_commands(command: Command) -> None:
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
    sub.add_argument("--rate", type=count, help="of raw samples on standard input (default: 16000)")
    sub.add_argument("--reference", type=Path, metavar="AUDIO", help="take the emotion from this")
    sub.add_argument("--emotion", help="in place of --reference")
    sub.add_argument("--intensity", type=float, help="of --emotion, 0 to 1")
    sub.add_argument("--output-rate", type=count, metavar="HZ", help="default: 16000")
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

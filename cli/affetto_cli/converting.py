"""`affetto convert`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from affetto_cli.inputs import PIPE_BYTES, STANDARD, output_file, read_audio_file
from affetto_cli.targets import chosen_server, models_to_start
from affetto_spec.capabilities import objection
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_SOURCE_S
from affetto_spec.pipelines import PIPELINES

if TYPE_CHECKING:
    from affetto_client import Audio, Client

OPTIONS = ("voice", "reference", "emotion", "intensity", "speed", "steps", "seed")
DEFAULT_RATE = 16_000
SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"FORM", b"\x1aE\xdf\xa3")


def convert(arguments: Namespace) -> None:
    """Change the voice or the emotion of a recording, or the voice of a live stream."""
    from affetto_client import Client
    from affetto_client.audio import save_chunks
    from affetto_client.choosing import model_for, needs

    file = output_file(arguments, arguments.audio, arguments.reference)
    options = {name: value for name in OPTIONS if (value := vars(arguments)[name]) is not None}
    asked = options | {"pcm": arguments.stream or None}
    if arguments.stream and (extra := options.keys() - {"voice"}):
        raise InvalidArgumentError(f"--stream cannot honour --{min(extra)}")
    if (name := arguments.model) and (
        objected := objection(name, PIPELINES[name].capabilities, needs(asked)[0])
    ):
        raise InvalidArgumentError(objected)
    piped = arguments.stream and arguments.audio == STANDARD
    if arguments.rate and not piped:
        raise InvalidArgumentError("--rate is for raw samples: --stream, from standard input")
    options["output_rate"] = arguments.output_rate
    if arguments.reference:
        options["reference"] = read_audio_file(arguments.reference, "REFERENCE")
    source = None if piped else read_audio_file(arguments.audio, "SOURCE")
    models = models_to_start(arguments, "conversion", [asked])
    with chosen_server(arguments, models) as target, Client(**target.connection) as client:
        model = arguments.model or model_for(client.voices()["models"], "conversion", asked)
        if source is None or arguments.stream:
            chunks = _live(client, model, arguments, source)
        else:
            chunks = iter([client.convert(source, model=model, **options)])
        chunks = map(_with_warnings_shown, chunks)
        if file is None:
            for chunk in chunks:
                sys.stdout.buffer.write(chunk.pcm16())
                sys.stdout.buffer.flush()
        else:
            save_chunks(_until_interrupted(chunks), file)


def _with_warnings_shown(chunk: "Audio") -> "Audio":
    for warning in chunk.warnings:
        print("affetto: warning:", warning["message"], file=sys.stderr)
    return chunk


def _until_interrupted(chunks: Iterator["Audio"]) -> list["Audio"]:
    """Ctrl-C is how a microphone's stream ends, so what came before it is kept."""
    heard: list[Audio] = []
    try:
        heard.extend(chunks)
    except KeyboardInterrupt:
        if not any(len(chunk.samples) for chunk in heard):
            raise
    return heard


def _live(
    client: "Client", model: str, arguments: Namespace, source: bytes | None
) -> Iterator["Audio"]:
    import numpy as np

    from affetto_client import Audio

    rate = arguments.rate or DEFAULT_RATE
    if source is None:
        pieces = (np.frombuffer(data, "<i2") for data in _raw_samples())
    else:
        pieces = (x for x in [Audio.decode(source, rate, "SOURCE", MAX_SOURCE_S).samples])
    with client.live(
        model=model, voice=arguments.voice, sample_rate=rate, output_rate=arguments.output_rate
    ) as stream:
        yield from stream.convert(pieces)


def _raw_samples() -> Iterator[bytes]:
    """Return whole 16-bit samples, as soon as they arrive."""
    pending = sys.stdin.buffer.read(len(SIGNATURES[0]))
    if pending in SIGNATURES:
        raise InvalidArgumentError(
            "standard input is an audio file, and --stream takes raw 16-bit mono samples; "
            "drop --stream, or send raw audio (as `arecord -t raw` does)"
        )
    if len(pending) < 2:
        raise InvalidArgumentError("standard input holds no samples")
    while True:
        whole = len(pending) // 2 * 2
        yield pending[:whole]
        if not (more := sys.stdin.buffer.read1(PIPE_BYTES)):  # type: ignore[union-attr]
            return
        pending = pending[whole:] + more

"""`affetto say` and `affetto voices`."""

import json
import os
import sys
from argparse import Namespace

from affetto_cli.serving import chosen_server
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_REFERENCE_BYTES, MAX_TEXT_CHARACTERS

MAX_TEXT_BYTES = 4 * (MAX_TEXT_CHARACTERS + 1)


def say(arguments: Namespace) -> None:
    """Speak text into an audio file."""
    from affetto_client import Client
    from affetto_client.audio import check_output

    check_output(arguments.output)
    piped = arguments.text == "-"
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if piped else os.fsencode(arguments.text)
    if len(data) > MAX_TEXT_BYTES:
        raise InvalidArgumentError(f"TEXT is over the limit of {MAX_TEXT_CHARACTERS} characters")
    text = decode_text(data, "TEXT")
    reference = None
    if arguments.reference:
        with arguments.reference.open("rb") as file:
            reference = file.read(MAX_REFERENCE_BYTES + 1)
        if len(reference) > MAX_REFERENCE_BYTES:
            raise InvalidArgumentError(
                f"REFERENCE is over the limit of {MAX_REFERENCE_BYTES} bytes"
            )
    models = _candidates(arguments)
    with chosen_server(arguments, models) as (url, _), Client(url) as client:
        if len(models) > 1:
            offered = {name: entry["voices"] for name, entry in client.voices()["models"].items()}
            if not (models := [name for name in offered if arguments.voice in offered[name]]):
                known = ", ".join(sorted({voice for names in offered.values() for voice in names}))
                raise InvalidArgumentError(
                    f"VOICE {arguments.voice!r} is unknown; there are {known}"
                )
        audio = client.synthesize(
            text,
            model=models[0],
            voice=arguments.voice,
            speed=arguments.speed,
            seed=arguments.seed,
            emotion=arguments.emotion,
            intensity=arguments.intensity,
            reference=reference,
        )
    audio.save(arguments.output)


def _candidates(arguments: Namespace) -> list[str]:
    """The models that could honour the options; the voice decides between several."""
    if arguments.model:
        return [arguments.model]
    if arguments.reference:
        return ["diemo_tts"]
    if arguments.emotion is not None or arguments.intensity:
        return ["emoq_tts"]
    return ["dets"] if arguments.voice is None else ["dets", "emoq_tts"]


def voices(arguments: Namespace) -> None:
    """List the models, voices and emotions on offer."""
    from affetto_client import Client

    if arguments.url and arguments.models:
        raise InvalidArgumentError("--models chooses what a private server loads; drop it or --url")
    with chosen_server(arguments, arguments.models) as (url, _), Client(url) as client:
        catalogue = client.voices()
    if arguments.json:
        print(json.dumps(catalogue, indent=2))
        return
    for name, model in catalogue["models"].items():
        print(f"{name} ({model['sample_rate']} Hz)\n  voices: {', '.join(model['voices'])}")
        if model["emotions"]:
            print(f"  emotions: {', '.join(model['emotions'])}")

"""`affetto say` and `affetto voices`."""

import json
import os
import sys
from argparse import Namespace

from affetto_cli.serving import chosen_server
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_TEXT_CHARACTERS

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
    with chosen_server(arguments, [arguments.model]) as (url, _), Client(url) as client:
        audio = client.synthesize(
            text,
            model=arguments.model,
            voice=arguments.voice,
            speed=arguments.speed,
            seed=arguments.seed,
        )
    audio.save(arguments.output)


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

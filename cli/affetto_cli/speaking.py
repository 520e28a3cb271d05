"""`affetto say` and `affetto voices`."""

import json
import os
import re
import sys
from argparse import Namespace

from affetto_cli.inputs import output_rate, read_audio_file
from affetto_cli.serving import chosen_server
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text, replacing
from affetto_spec.limits import MAX_TEXT_CHARACTERS
from affetto_spec.pipelines import SPEAKING

MAX_TEXT_BYTES = 4 * (MAX_TEXT_CHARACTERS + 1)


def say(arguments: Namespace) -> None:
    """Speak text into an audio file."""
    from affetto_client import Client
    from affetto_client.audio import check_output
    from affetto_client.subtitles import check_subtitles, subtitles

    check_output(arguments.output)
    if arguments.subtitles:
        check_subtitles(arguments.subtitles)
    rate = output_rate(arguments)
    piped = arguments.text == "-"
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if piped else os.fsencode(arguments.text)
    if len(data) > MAX_TEXT_BYTES:
        raise InvalidArgumentError(f"TEXT is over the limit of {MAX_TEXT_CHARACTERS} characters")
    text = decode_text(data, "TEXT")
    reference = arguments.reference and read_audio_file(arguments.reference, "REFERENCE")
    models = _candidates(arguments, text)
    with chosen_server(arguments, models) as target, Client(**target.connection) as client:
        if len(models) > 1:
            entries = client.voices()["models"].items()
            offered = {name: entry["voices"] for name, entry in entries if name in SPEAKING}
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
            volume_db=arguments.volume_db,
            seed=arguments.seed,
            emotion=arguments.emotion,
            intensity=arguments.intensity,
            reference=reference,
            output_rate=rate,
            words=bool(arguments.subtitles),
        )
    audio.save(arguments.output, rate)
    if arguments.subtitles:
        with replacing(arguments.subtitles) as scratch:
            webvtt = arguments.subtitles.suffix.lower() == ".vtt"
            scratch.write_text(subtitles(audio.words, webvtt), "utf-8")


def _candidates(arguments: Namespace, text: str) -> list[str]:
    """The models that could honour the options; the voice decides between several."""
    if arguments.model:
        return [arguments.model]
    if arguments.reference:
        return ["diemo_tts"]
    expressive = text.lstrip().startswith("<") and re.search(r"<emotion\s|\spitch\s*=", text)
    if arguments.emotion is not None or arguments.intensity or expressive:
        return ["emoq_tts"]
    return ["dets"] if arguments.voice is None else ["dets", "emoq_tts"]


def voices(arguments: Namespace) -> None:
    """List the models, voices and emotions on offer."""
    from affetto_client import Client

    if arguments.url and arguments.models:
        raise InvalidArgumentError("--models chooses what a private server loads; drop it or --url")
    with (
        chosen_server(arguments, arguments.models) as target,
        Client(**target.connection) as client,
    ):
        catalogue = client.voices()
    if arguments.json:
        print(json.dumps(catalogue, indent=2))
        return
    for name, model in catalogue["models"].items():
        print(f"{name} ({model['sample_rate']} Hz)")
        for kind, names in (("voices", model["voices"]), ("emotions", model["emotions"])):
            if names:
                print(f"  {kind}: {', '.join(names)}")

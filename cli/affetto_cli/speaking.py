"""`affetto say` and `affetto voices`."""

import json
import logging
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from affetto_cli.inputs import STANDARD, output_rate, read_audio_file, read_lexicon, typed_text
from affetto_cli.targets import chosen_server, models_to_start
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import replacing
from affetto_spec.limits import MAX_TEXT_CHARACTERS

if TYPE_CHECKING:
    from affetto_client import Audio, Client

log = logging.getLogger(__name__)

OPTIONS = "voice", "speed", "volume_db", "seed", "emotion", "intensity"
PROGRESS_EVERY_S = 5.0
LONG_TEXT_CHARACTERS = MAX_TEXT_CHARACTERS // 4
"""Longer text goes in parts, since its numbers might take it past the limit on phonemes."""


def say(arguments: Namespace) -> None:
    """Speak text of any length into an audio file, or each row of a table into its own."""
    from affetto_client import Client
    from affetto_client.audio import check_output
    from affetto_client.choosing import model_for
    from affetto_client.subtitles import check_subtitles, subtitles

    options: dict[str, Any] = {name: vars(arguments)[name] for name in OPTIONS}
    options["reference"] = arguments.reference and read_audio_file(arguments.reference, "REFERENCE")
    options["lexicon"] = arguments.lexicon and read_lexicon(arguments.lexicon)
    if arguments.batch:
        from affetto_cli.batches import say_batch

        return say_batch(arguments, options)
    if arguments.text is None or arguments.output is None:
        raise InvalidArgumentError("say needs TEXT and -o, or else --batch")
    if arguments.output != STANDARD:
        check_output(arguments.output)
    if arguments.subtitles:
        check_subtitles(arguments.subtitles)
    options |= {"output_rate": output_rate(arguments), "words": bool(arguments.subtitles)}
    fragments = typed_text(arguments.text)
    # On a pipe, speech starts before the text has ended.
    text = next(fragments, "") if arguments.output == STANDARD else "".join(fragments)
    text += "".join(fragments) if text.lstrip().startswith("<") else ""
    asked = options | {"text": text}
    with (
        chosen_server(arguments, models_to_start(arguments, "speech", [asked])) as target,
        Client(**target.connection) as client,
    ):
        model = arguments.model or model_for(client.voices()["models"], "speech", asked)
        words: list[Any] = []
        if arguments.output == STANDARD:
            source = chain([text], fragments) if arguments.text == "-" else [text]
            for chunk in _nonempty(client.stream(source, model=model, **options), text):
                words += chunk.words
                sys.stdout.buffer.write(chunk.pcm16())
                sys.stdout.buffer.flush()
        else:
            words = speak_into(arguments.output, client, text, model, options)
    if arguments.subtitles:
        with replacing(arguments.subtitles) as scratch:
            webvtt = arguments.subtitles.suffix.lower() == ".vtt"
            scratch.write_text(subtitles(words, webvtt), "utf-8")
    return None


def speak_into(path: Any, client: "Client", text: str, model: str, options: Any) -> list[Any]:
    """Write the file as the audio is made, and return the words' times."""
    from affetto_client.audio import save_chunks

    by_word = len(options.get("intensity") or ()) > 1
    if len(text) <= LONG_TEXT_CHARACTERS or by_word:
        chunks: Iterable[Audio] = [client.synthesize(text, model=model, **options)]
    else:
        stream = client.stream([text], model=model, **options | {"words": True})
        chunks = _with_progress(_nonempty(stream, text), len(text))
    return save_chunks(chunks, path, options["output_rate"])


def _nonempty(chunks: Iterable["Audio"], text: str) -> Iterator["Audio"]:
    spoke = False
    for chunk in chunks:
        spoke = True
        yield chunk
    if not spoke and not text.strip():
        raise InvalidArgumentError("TEXT is empty")


def _with_progress(chunks: Iterable["Audio"], characters: int) -> Iterator["Audio"]:
    shown_at, read, seconds = time.monotonic(), 0, 0.0
    for chunk in chunks:
        yield chunk
        read, seconds = chunk.words[-1]["end"] if chunk.words else read, seconds + chunk.seconds
        if time.monotonic() - shown_at > PROGRESS_EVERY_S:
            log.info(
                "%d%% of the text, %.1f minutes of audio", 100 * read / characters, seconds / 60
            )
            shown_at = time.monotonic()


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
        print(f"{name} ({model['sample_rate']} Hz): {model['description']}")
        for kind, names in (("voices", model["voices"]), ("emotions", model["emotions"])):
            if names:
                print(f"  {kind}: {', '.join(names)}")

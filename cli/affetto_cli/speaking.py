"""`affetto say` and `affetto voices`."""

import json
import logging
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affetto_cli import inputs
from affetto_cli.targets import chosen_server, models_to_start
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import replacing
from affetto_spec.languages import language_of
from affetto_spec.limits import MAX_TEXT_CHARACTERS
from affetto_spec.wire import Word

if TYPE_CHECKING:
    from affetto_client import Audio, Client
    from affetto_client.files.saving import AudioFile

log = logging.getLogger(__name__)

SENT = "voice", "language", "speed", "volume_db", "seed", "emotion", "intensity", "output_rate"
"""These options go to the server as they are."""
PROGRESS_EVERY_S = 5.0
LONG_TEXT_CHARACTERS = MAX_TEXT_CHARACTERS // 4
"""Longer text goes in parts, since its numbers might take it past the limit on phonemes."""

# The rows of a batch mostly share these files.
_reference, _lexicon = cache(inputs.read_audio_file), cache(inputs.read_lexicon)


@dataclass(frozen=True)
class Take:
    """One text, how it is spoken, and where it goes: a `say`, or a row of a batch."""

    text: str
    model: str | None
    options: dict[str, Any]
    file: "AudioFile | None"
    subtitles: Path | None

    @classmethod
    def checked(cls, text: str, arguments: Namespace) -> "Take":
        from affetto_client.subtitles import check_subtitles
        from affetto_client.text import ssml

        if len(text) > LONG_TEXT_CHARACTERS and ssml.is_ssml(text):
            ssml.Parser(0).feed(text, final=True)  # Its last page may be the one that is broken.
        if arguments.loudness is not None and arguments.volume_db:
            raise InvalidArgumentError("a loudness would undo the volume; give one of them")
        file = inputs.output_file(arguments, arguments.reference)
        if arguments.subtitles:
            check_subtitles(arguments.subtitles)
        options = {name: vars(arguments)[name] for name in SENT} | {
            "reference": arguments.reference and _reference(arguments.reference, "REFERENCE"),
            "lexicon": arguments.lexicon and _lexicon(arguments.lexicon),
            "words": bool(arguments.subtitles),
        }
        return cls(text, arguments.model, options, file, arguments.subtitles)

    @property
    def request(self) -> dict[str, Any]:
        return self.options | {"text": self.text}

    def speak(self, client: "Client", model: str, more: Iterable[str] = ()) -> None:
        """Write the audio as it is made. On standard output, `more` text may still be coming."""
        from affetto_client.audio import save_chunks
        from affetto_client.subtitles import subtitles

        text, options, words = self.text, self.options, list[Word]()
        by_word = len(options["intensity"] or ()) > 1
        if self.file is None:
            source = text + "".join(more) if by_word else chain([text], more)
            for chunk in _nonempty(client.stream(source, model=model, **options), text):
                words += chunk.words
                sys.stdout.buffer.write(chunk.pcm16())
                sys.stdout.buffer.flush()
        elif len(text) <= LONG_TEXT_CHARACTERS or by_word:
            words = save_chunks([client.synthesize(text, model=model, **options)], self.file)
        else:
            options = options | {"words": True}  # They show the progress.
            stream = client.stream([text], model=model, **options)
            words = save_chunks(_with_progress(_nonempty(stream, text), len(text)), self.file)
        if self.subtitles:
            with replacing(self.subtitles) as scratch:
                webvtt = self.subtitles.suffix.lower() == ".vtt"
                scratch.write_text(subtitles(words, webvtt), "utf-8")


def say(arguments: Namespace) -> None:
    """Speak text of any length into an audio file, or each row of a table into its own."""
    from affetto_cli.speech.batches import say_batch
    from affetto_client import Client
    from affetto_client.choosing import model_for

    if arguments.batch:
        return say_batch(arguments)
    if arguments.text is None or arguments.output is None:
        raise InvalidArgumentError("say needs TEXT and -o, or else --batch")
    if arguments.output == inputs.STANDARD:  # Speech starts before the text has ended.
        more = inputs.arriving_text(arguments.text)
    else:
        more = iter([inputs.whole_text(arguments.text)])
    text = next(more, "")
    text += "".join(more) if text.lstrip().startswith("<") else ""  # SSML decides the model.
    take = Take.checked(text, arguments)
    with (
        chosen_server(arguments, models_to_start(arguments, "speech", [take.request])) as target,
        Client(**target.connection) as client,
    ):
        model = take.model or model_for(client.voices()["models"], "speech", take.request)
        return take.speak(client, model, more)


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
        groups = defaultdict[str, list[str]](list)
        for voice in model["voices"]:
            code = model["languages"].get(voice)
            groups[f"voices in {language_of(code).name} ({code})" if code else "voices"] += [voice]
        for kind, names in (*groups.items(), ("emotions", model["emotions"])):
            if names:
                print(f"  {kind}: {', '.join(names)}")

"""This is NVIDIA Riva's speech synthesis service, with the messages of `nvidia-riva-client`."""

import asyncio
import reprlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from riva.client.proto import riva_audio_pb2, riva_tts_pb2

from affetto_client import FLUSH, Audio
from affetto_client.incremental import Fragment, Messages
from affetto_server.door.entry import Door, Visit, bearer
from affetto_server.door.rpc import Call, Handlers
from affetto_server.gateway import voices
from affetto_server.gateway.backend import Backend, Reception
from affetto_server.gateway.bodies import MAX_JSON_BYTES
from affetto_spec.errors import DeadlineExceededError, InvalidArgumentError
from affetto_spec.languages import code_of, english, language_of
from affetto_spec.limits import MAX_SILENT_PEER_S

Message = Any

FORMATS = {
    riva_audio_pb2.ENCODING_UNSPECIFIED: "pcm",
    riva_audio_pb2.LINEAR_PCM: "pcm",
    riva_audio_pb2.FLAC: "flac",
    riva_audio_pb2.MULAW: "mulaw",
    riva_audio_pb2.OGGOPUS: "opus",
    riva_audio_pb2.ALAW: "alaw",
}
OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)
SETTINGS = {"speed": float, "intensity": float, "volume_db": float, "seed": int}
"""`custom_configuration` may have these."""
STREAMING_SETTINGS = "flush", "chunk_len_threshold", "max_chunk_threshold"
"""And these, which say when to speak. We pass the last two over, since we cut at sentences."""
SERVICE = "/nvidia.riva.tts.RivaSpeechSynthesis/"


def _lexicon(dictionary: str) -> dict[str, str]:
    entries = [entry.strip().partition("  ") for entry in dictionary.split(",") if entry.strip()]
    if not all(sounds for _, _, sounds in entries):
        raise InvalidArgumentError("custom_dictionary needs two spaces between a word and its IPA")
    return {word: f"/{sounds.strip().strip('/')}/" for word, _, sounds in entries}


def _settings(request: Message) -> dict[str, Any]:
    settings = {}
    for key, value in request.custom_configuration.items():
        try:
            if key not in STREAMING_SETTINGS:
                settings[key] = SETTINGS[key](value)
        except (KeyError, ValueError):
            raise InvalidArgumentError(
                f"custom_configuration cannot honour {reprlib.repr(key)} as given; it "
                "takes numbers "
                f"for {', '.join(SETTINGS)}"
            ) from None
    return settings


def _response(audio: Audio, request: Message, visit: Visit) -> Message:
    response = riva_tts_pb2.SynthesizeSpeechResponse(audio=audio.encoded)
    response.id.value = request.id.value or visit.id
    for word in (word for word in audio.words if word["text"]):
        start_ms, end_ms = round(1000 * word["start_s"]), round(1000 * word["end_s"])
        response.meta.words.add(word=word["text"], start_time=start_ms, end_time=end_ms)
    return response


class Synthesis:
    def __init__(self, door: Door) -> None:
        self._reception = Reception(door, "riva")

    def handlers(self) -> Handlers:
        methods = {
            "Synthesize": _synthesize,
            "SynthesizeOnline": _synthesize_online,
            "GetRivaSynthesisConfig": _describe,
        }
        return {SERVICE + name: partial(self._serve, method) for name, method in methods.items()}

    async def _serve(self, method: Callable[[Backend, Call], Awaitable[None]], call: Call) -> None:
        with self._reception.visit(call.headers.get("x-request-id")) as backend:
            if method is not _describe:
                backend.identify(bearer(call.headers.get("authorization")))
            await method(backend, call)


async def _synthesize(backend: Backend, call: Call) -> None:
    if (request := await _read(call)) is None:
        raise InvalidArgumentError("the call has no request")
    with backend.work(), backend.door.unread.share() as hold:
        model, options = await _translate(backend, request)
        audio = await backend.client.synthesize(request.text, model=model, **options)
        hold(len(audio.encoded))
        await call.write(_response(audio, request, backend.visit).SerializeToString())


async def _synthesize_online(backend: Backend, call: Call) -> None:
    """The first message has the settings, and each one has the next piece of the text."""
    if (first := await _read(call)) is None:
        return
    with backend.work():
        model, options = await _translate(backend, first)
        chunks = backend.client.stream(_texts(first, call), model=model, **options)
        async with aclosing(chunks):
            async for chunk in chunks:
                if chunk.encoded or chunk.words:
                    await call.write(_response(chunk, first, backend.visit).SerializeToString())


async def _describe(backend: Backend, call: Call) -> None:
    known = backend.identify_if_sent(call.headers.get("authorization"))
    request = await call.read_one(riva_tts_pb2.RivaSynthesisConfigRequest)
    response = riva_tts_pb2.RivaSynthesisConfigResponse()
    if request.model_name:
        await backend.choose(request.model_name, "speech", {})
    for name, model in voices.speaking((await backend.catalogue())["models"], known).items():
        for code in voices.languages_of(model) if request.model_name in ("", name) else ():
            parameters = {
                "language_code": language_of(code).tag,
                "voice_name": name,
                "subvoices": ",".join(
                    f"{v}:{n}" for n, v in enumerate(voices.with_emotions(model, code))
                ),
                "sample_rate": str(model["sample_rate"]),
            }
            response.model_config.add(model_name=name, parameters=parameters)
    await call.write(response.SerializeToString())


async def _translate(backend: Backend, request: Message) -> tuple[str, Any]:
    visit = backend.visit
    if request.zero_shot_data.audio_prompt:
        raise InvalidArgumentError("zero_shot_data cannot be honoured; name a voice")
    if request.encoding not in FORMATS:
        raise InvalidArgumentError(f"the encoding {request.encoding} is unknown")
    named = await backend.voice(request.voice_name)
    # Clients send English whether or not it was chosen, so it stands only for an English voice.
    by_default = code_of(request.language_code) == english.LANGUAGE.code
    kind, rate = FORMATS[request.encoding], request.sample_rate_hz or None
    visit.adopt(request.id.value)
    options = _settings(request) | {
        **named.options(None if by_default else request.language_code),
        "emotion": named.emotion,
        "lexicon": _lexicon(request.custom_dictionary),
        "format": kind,
        # An Ogg file states its own rate, and the client's default is not one that Opus has.
        "output_rate": None if kind == "opus" and rate not in OPUS_RATES else rate,
        "words": request.enable_word_time_offsets,
        "allow_empty": True,
        "request_id": visit.id,
    }
    model = await backend.choose(named.model, "speech", options | {"text": request.text})
    if by_default and not options["language"]:
        usual = (await backend.catalogue())["models"][model]["voices"][0]
        options |= {"voice": named.voice or usual, "preferred_voice": None}
    visit.forwarded = True
    return model, options


async def _read(call: Call) -> Message | None:
    try:
        async with asyncio.timeout(MAX_SILENT_PEER_S):
            return await call.read(riva_tts_pb2.SynthesizeSpeechRequest, lambda _: MAX_JSON_BYTES)
    except TimeoutError:
        raise DeadlineExceededError(f"no text came for {MAX_SILENT_PEER_S:g} s") from None


async def _texts(message: Message, call: Call) -> AsyncIterator[Fragment]:
    joiner = Messages()
    while message is not None:
        for fragment in joiner.fragments(message.text):
            yield fragment
        if message.custom_configuration.get("flush", "").lower() in ("true", "1"):
            yield FLUSH
        message = await _read(call)

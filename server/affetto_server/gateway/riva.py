"""This is NVIDIA Riva's speech synthesis service, with the messages of `nvidia-riva-client`."""

import asyncio
import re
import reprlib
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from riva.client.proto import riva_audio_pb2, riva_tts_pb2, riva_tts_pb2_grpc

from affetto_client import Audio
from affetto_server.gateway.access import Access
from affetto_server.gateway.backend import Backend, Visit
from affetto_server.gateway.bodies import MAX_JSON_BYTES
from affetto_server.gateway.openai import PREFERRED
from affetto_server.launch.security import Security
from affetto_spec.errors import AffettoError, DeadlineExceededError, InvalidArgumentError
from affetto_spec.limits import MAX_READER_PAUSE_S, MAX_SILENT_PEER_S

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
LANGUAGE, SHUTDOWN_S = "en-US", 5.0


def _voice(name: str, models: dict[str, Any]) -> tuple[str | None, str | None, str | None]:
    """Split MODEL.VOICE.EMOTION, of which the first and the last may be left out."""
    for parts in (name.split("."), re.split(r"[.-]", name.lower())):
        model = parts.pop(0) if parts[0] in models else None
        voices = {voice for entry in models.values() for voice in entry["voices"]}
        if parts in ([], [""]) or (len(parts) <= 2 and parts[0] in voices):
            voice, emotion = [*parts, "", ""][:2]
            return model, voice or None, emotion.lower() or None
    raise InvalidArgumentError(
        f"voice_name {reprlib.repr(name)} is unknown; give one of {', '.join(sorted(voices))}, "
        "with an emotion after a dot if you want one"
    )


def _lexicon(dictionary: str) -> dict[str, str]:
    entries = [entry.strip().partition("  ") for entry in dictionary.split(",") if entry.strip()]
    if not all(sounds for _, _, sounds in entries):
        raise InvalidArgumentError("custom_dictionary needs two spaces between a word and its IPA")
    return {word: f"/{sounds.strip().strip('/')}/" for word, _, sounds in entries}


def _settings(request: Message) -> dict[str, Any]:
    settings = {}
    for key, value in request.custom_configuration.items():
        try:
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
    def __init__(self, backend: Backend, access: Access) -> None:
        self._backend, self._access = backend, access

    async def Synthesize(self, request: Message, context: Any) -> Message:
        async with self._visit(context) as visit:
            model, options = await self._translate(request, visit)
            audio = await self._backend.client.synthesize(request.text, model=model, **options)
            return _response(audio, request, visit)

    async def SynthesizeOnline(self, _: object, context: Any) -> None:
        """The first message has the settings, and each one has the next piece of the text."""
        async with self._visit(context) as visit:
            if (first := await _read(context)) is None:
                return
            model, options = await self._translate(first, visit)
            chunks = self._backend.client.stream(_texts(first, context), model=model, **options)
            async with aclosing(chunks):
                async for chunk in chunks:
                    if chunk.encoded or chunk.words:
                        async with asyncio.timeout(MAX_READER_PAUSE_S):
                            await context.write(_response(chunk, first, visit))

    async def GetRivaSynthesisConfig(self, request: Message, context: Any) -> Message:
        async with self._visit(context):
            response = riva_tts_pb2.RivaSynthesisConfigResponse()
            if request.model_name:
                await self._backend.choose(request.model_name, "speech", {})
            for name, model in (await self._backend.catalogue())["models"].items():
                if model["task"] == "speech" and request.model_name in ("", name):
                    endings = ["", *(f".{emotion}" for emotion in model["emotions"][1:])]
                    voices = (voice + ending for voice in model["voices"] for ending in endings)
                    parameters = {
                        "language_code": LANGUAGE,
                        "voice_name": name,
                        "subvoices": ",".join(f"{v}:{n}" for n, v in enumerate(voices)),
                        "sample_rate": str(model["sample_rate"]),
                    }
                    response.model_config.add(model_name=name, parameters=parameters)
            return response

    @asynccontextmanager
    async def _visit(self, context: Any) -> AsyncIterator[Visit]:
        headers = dict(context.invocation_metadata())
        try:
            with self._backend.visit(headers.get("x-request-id"), "riva") as visit:
                self._access.check_token(headers.get("authorization"))
                yield visit
        except AffettoError as error:
            await context.abort(grpc.StatusCode[error.status], str(error))
        except TimeoutError:
            # A status would wait behind the audio that is not being read.
            raise asyncio.CancelledError from None

    async def _translate(self, request: Message, visit: Visit) -> tuple[str, Any]:
        if request.language_code.lower().partition("-")[0] not in ("", "en"):
            language = reprlib.repr(request.language_code)
            raise InvalidArgumentError(f"language_code is {language}; the voices speak {LANGUAGE}")
        if request.zero_shot_data.audio_prompt:
            raise InvalidArgumentError("zero_shot_data cannot be honoured; name a voice")
        if request.encoding not in FORMATS:
            raise InvalidArgumentError(f"the encoding {request.encoding} is unknown")
        models = (await self._backend.catalogue())["models"]
        speaking = {name: model for name, model in models.items() if model["task"] == "speech"}
        named, voice, emotion = _voice(request.voice_name, speaking)
        kind, rate = FORMATS[request.encoding], request.sample_rate_hz or None
        visit.adopt(request.id.value)
        options = _settings(request) | {
            "voice": voice,
            "emotion": emotion,
            "lexicon": _lexicon(request.custom_dictionary),
            "format": kind,
            # An Ogg file states its own rate, and the client's default is not one that Opus has.
            "output_rate": None if kind == "opus" and rate not in OPUS_RATES else rate,
            "words": request.enable_word_time_offsets,
            "allow_empty": True,
            "request_id": visit.id,
        }
        model = await self._backend.choose(
            named, "speech", options | {"text": request.text}, PREFERRED
        )
        visit.forwarded = True
        return model, options


async def _read(context: Any) -> Message | None:
    try:
        async with asyncio.timeout(MAX_SILENT_PEER_S):
            message = await context.read()
    except TimeoutError:
        raise DeadlineExceededError(f"no text came for {MAX_SILENT_PEER_S:g} s") from None
    return None if message is grpc.aio.EOF else message


async def _texts(message: Message, context: Any) -> AsyncIterator[str]:
    """Clients send a model's tokens, or else whole sentences with no space between them."""
    before = ""
    while message is not None:
        apart = re.search(r"[a-z]{2}[.!?]\"?$", before) and re.match(r"\"?[A-Z]\S* ", message.text)
        yield " " * bool(apart) + message.text
        before = (before + message.text)[-4:]
        message = await _read(context)


@asynccontextmanager
async def serving(
    backend: Backend, access: Access, address: str, security: Security
) -> AsyncIterator[None]:
    options = ("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_JSON_BYTES)
    server = grpc.aio.server(options=options)
    riva_tts_pb2_grpc.add_RivaSpeechSynthesisServicer_to_server(Synthesis(backend, access), server)
    if security.certificate and security.key:
        pair = security.key.read_bytes(), security.certificate.read_bytes()
        server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    else:
        server.add_insecure_port(address)
    await server.start()
    try:
        yield
    finally:
        await server.stop(SHUTDOWN_S)

"""`POST /v1/audio/conversions`."""

import asyncio
import json
from contextlib import ExitStack
from typing import IO, Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict

from affetto_client.encoding import Encoder, Format, format_named
from affetto_frontend.audio.recordings import decode, path_of
from affetto_frontend.isolation import Workers
from affetto_server.door.entry import Visit
from affetto_server.gateway.backend import Backend
from affetto_server.gateway.bodies import FILES, Body
from affetto_server.gateway.speech import send_file
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import MAX_SOURCE_S
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.wire import WARNINGS_HEADER

FLOAT_WAV = Format("wav", "pcm_f32le", "audio/wav")
LARGEST_DECODED_BYTES = MAX_SOURCE_S * SAMPLE_RATE * 4

workers = Workers()


class Conversion(BaseModel):
    """These are the form's fields beside its files."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    voice: str | None = None
    emotion: str | None = None
    intensity: float | None = None
    speed: float | None = None
    steps: int | None = None
    seed: int | None = None
    response_format: str = "wav"
    sample_rate: int | None = None


async def convert(backend: Backend, request: web.Request, visit: Visit) -> web.StreamResponse:
    with backend.work(), ExitStack() as held:
        form = await (body := Body(request, held, backend.door.uploads)).form()
        visit.input_bytes = body.size
        files = {name: file for name in FILES if not isinstance(file := form.pop(name, ""), str)}
        job = Conversion.model_validate(form)
        if "file" not in files:
            raise InvalidArgumentError("file: the form needs a recording in this part")
        media_type = format_named(job.response_format).media_type
        options: Any = job.model_dump(exclude={"model", "response_format", "sample_rate"})
        options["reference"] = _contents(files["reference"]) if "reference" in files else None
        model = await backend.choose(job.model, "conversion", options)
        source = await asyncio.to_thread(_compact, files["file"])
        options |= {"format": job.response_format, "output_rate": job.sample_rate}
        visit.forwarded = True
        audio = await backend.client.convert(source, model=model, request_id=visit.id, **options)
        headers = {WARNINGS_HEADER: json.dumps(audio.warnings)} if audio.warnings else {}
        return await send_file(backend, request, media_type, audio.encoded, **headers)


async def stop_workers(_: web.Application) -> None:
    workers.close()


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _compact(file: IO[bytes]) -> bytes:
    """Replace a very large file with its decoded samples, since Triton makes several copies."""
    if file.tell() <= LARGEST_DECODED_BYTES:
        return _contents(file)
    source = decode(workers, path_of(file), "SOURCE", MAX_SOURCE_S)
    return Encoder(FLOAT_WAV, SAMPLE_RATE, False).push(source.window(0, source.length), True)

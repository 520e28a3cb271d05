"""A command calls the server at `--url`, or else starts a private one."""

import json
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affetto_spec.capabilities import Task, candidates, lacking
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text
from affetto_spec.manifest import MANIFEST, Manifest, Precision
from affetto_spec.pipelines import PIPELINES

if TYPE_CHECKING:
    from affetto_export.sizing import Sizing
    from affetto_frontend.text.symbols import Alphabet
    from affetto_server.launch.launcher import Server
    from affetto_server.launch.site import Entrance

TOKEN_VARIABLE = "AFFETTO_TOKEN"


@dataclass(frozen=True)
class Target:
    connection: dict[str, Any]
    """These are the arguments of either client."""
    server: "Server | None" = None
    """A private one."""


def _alphabets(repository: Path) -> "dict[str, Alphabet]":
    """Return the symbols of each speech model."""
    from affetto_frontend.text.symbols import Alphabet

    alphabets = {}
    for manifest in (Manifest.read(path.parent) for path in repository.glob(f"*/{MANIFEST}")):
        if manifest.phoneme_ids and manifest.espeak_voice:
            alphabets[manifest.pipeline] = Alphabet(manifest.espeak_voice, manifest.phoneme_ids)
    return alphabets


def fill_repository(
    folder: Path,
    models: Sequence[str] | None,
    checkpoints: Sequence[Path],
    exported: Path | None = None,
    lexicon: Path | None = None,
    voices: Path | None = None,
    precision: Precision | None = None,
) -> None:
    from affetto_export.cache import export_all
    from affetto_export.repository import fill
    from affetto_frontend.audio.voices import add_to_repository, read_folder
    from affetto_frontend.text.lexicon import SERVER_LEXICON, read_lexicon_file
    from affetto_spec.cache.wheels import SILERO

    cloned = read_folder(voices) if voices else {}
    if lexicon:
        read_lexicon_file(lexicon)  # A table that cannot be read is refused before any export.
    if not exported:
        fill(folder, export_all(models, checkpoints, precision), link=True)
    elif any(exported.glob("*/config.pbtxt")):
        shutil.copytree(exported, folder, dirs_exist_ok=True)
        if (detector := exported / SILERO.name).exists():
            SILERO.path(spare=detector)
    else:
        raise InvalidArgumentError(f"{exported} is not a model repository")
    if lexicon:
        entries = read_lexicon_file(lexicon, _alphabets(folder))
        (folder / SERVER_LEXICON).write_text(json.dumps(entries))
    if cloned:
        add_to_repository(folder, cloned)


@contextmanager
def scratch_repository(
    models: Sequence[str] | None,
    checkpoints: Sequence[Path],
    exported: Path | None = None,
    voices: Path | None = None,
    precision: Precision | None = None,
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="affetto-") as folder:
        fill_repository(Path(folder), models, checkpoints, exported, None, voices, precision)
        yield Path(folder)


def token_of(arguments: Namespace) -> str | None:
    if arguments.token_file:
        return read_text(arguments.token_file).strip()
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def connection_to(arguments: Namespace) -> dict[str, Any]:
    from affetto_client import Tls

    tls = Tls(arguments.tls_ca) if arguments.tls or arguments.tls_ca else None
    return {"url": arguments.url, "token": token_of(arguments), "tls": tls}


@contextmanager
def private_server(
    models: Sequence[str] | None,
    checkpoints: Sequence[Path],
    exported: Path | None = None,
    sizing: "Sizing | None" = None,
    voices: Path | None = None,
    precision: Precision | None = None,
    entrance: "Entrance | None" = None,
) -> Iterator[Target]:
    """With no `sizing` it is as small as the configs have it, and so starts soonest."""
    from affetto_export.sizing import Sizing
    from affetto_server.launch.launcher import running_server

    sizing = sizing or Sizing(1)
    with scratch_repository(models, checkpoints, exported, voices, precision) as folder:
        if sizing.ceiling:
            from affetto_export.ceiling import empty_stages

            empty_stages(folder)
        sizing.apply(folder)
        with running_server(folder, sizing.deployment, entrance) as server:
            yield Target({"url": server.url}, server)


def chosen_server(
    arguments: Namespace,
    models: Sequence[str] | None,
    sizing: "Sizing | None" = None,
    entrance: "Entrance | None" = None,
) -> AbstractContextManager[Target]:
    if arguments.url is not None:
        if arguments.voice_folder:
            raise InvalidArgumentError("the server at --url has its own --voices; drop one of them")
        if arguments.precision:
            raise InvalidArgumentError("the server at --url has its own --precision; drop it")
        return nullcontext(Target(connection_to(arguments)))
    if arguments.tls or arguments.tls_ca or arguments.token_file:
        raise InvalidArgumentError("--tls, --tls-ca and --token-file are for a server at --url")
    voices, precision = arguments.voice_folder, arguments.precision
    return private_server(models, arguments.checkpoint, None, sizing, voices, precision, entrance)


def models_to_start(
    arguments: Namespace, task: Task, requests: Sequence[Mapping[str, Any]]
) -> list[str]:
    """Return the pipelines that a private server needs, from which `model_for` will then pick.

    Only a model's export tells its voices, so candidates are exported until one has them.
    """
    from affetto_client.choosing import needs

    if arguments.url is not None or arguments.model:
        return [arguments.model]
    from affetto_export.cache import export_all
    from affetto_frontend.audio.voices import read_folder, with_voices
    from affetto_models.catalogue import read_header

    cloned = read_folder(arguments.voice_folder) if arguments.voice_folder else {}
    declared = {name: pipeline.capabilities for name, pipeline in PIPELINES.items()}
    given = {read_header(path).model: path for path in arguments.checkpoint}
    wanted = {name for name in given if name in PIPELINES and PIPELINES[name].task == task}
    for inputs, voices in {(frozenset(i), frozenset(v)) for i, v in map(needs, requests)}:
        names = candidates(declared, task, inputs)
        for name in names:
            used = (name, *PIPELINES[name].shared, *PIPELINES[name].embedded)
            export, *_ = export_all(
                [name], [given[model] for model in used if model in given], arguments.precision
            )
            if not lacking(voices, with_voices(Manifest.read(export), cloned).voices):
                names = [name]
                break
        wanted.update(names)
    return [name for name in PIPELINES if name in wanted]

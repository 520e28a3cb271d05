"""A voice file holds a cloned voice, and a repository holds the voices that it serves."""

import hashlib
import json
import logging
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import replacing
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared import timbre
from affetto_spec.shared.mel import MAX_F0_HZ, MIN_F0_HZ

log = logging.getLogger(__name__)

FORMAT_VERSION, METADATA_KEY, SUFFIX = 1, "affetto_voice", ".safetensors"
TIMBRE_FILES = "timbre-*.npy"
_NAME = re.compile(r"\w[\w -]{0,63}")


@dataclass(frozen=True)
class Voice:
    """It is a stock voice, moved to another pitch and reshaped by a timbre."""

    base: str
    pitch_hz: float
    timbre: Samples

    def save(self, path: Path) -> None:
        header = {"format": FORMAT_VERSION, "base": self.base, "pitch_hz": self.pitch_hz}
        with replacing(path) as scratch:
            scratch.write_bytes(save({"timbre": self.timbre}, {METADATA_KEY: json.dumps(header)}))

    @classmethod
    def read(cls, path: Path) -> "Voice":
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {})[METADATA_KEY])
                if header["format"] > FORMAT_VERSION:
                    raise InvalidArgumentError(
                        f"{path} has voice format {header['format']}, and this release reads up "
                        f"to {FORMAT_VERSION}; upgrade Affetto"
                    )
                weights = file.get_tensor("timbre").astype(np.float32)
            voice = cls(str(header["base"]), float(header["pitch_hz"]), weights)
        except InvalidArgumentError:
            raise
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InvalidArgumentError(
                f"{path} is not a whole voice written by `affetto clone` ({error})"
            ) from error
        usable = weights.shape == (timbre.SIZE,) and np.isfinite(weights).all()
        if not (usable and MIN_F0_HZ <= voice.pitch_hz <= MAX_F0_HZ):
            raise InvalidArgumentError(f"{path} is damaged; make it again with `affetto clone`")
        return voice


def name_of(path: Path) -> str:
    """A voice is called by its file's name. Riva's voice names have no room for a dot in it."""
    if path.suffix != SUFFIX or not _NAME.fullmatch(path.stem):
        raise InvalidArgumentError(
            f"{path} must be named like anna{SUFFIX}, with only letters, digits, spaces, - and _"
        )
    return path.stem


def read_folder(folder: Path) -> dict[str, Voice]:
    if not folder.is_dir():
        raise InvalidArgumentError(f"--voices takes a folder, and {folder} is not one")
    paths = (path for path in sorted(folder.glob(f"*{SUFFIX}")) if not path.name.startswith("."))
    return {name_of(path): Voice.read(path) for path in paths}


def with_voices(manifest: Manifest, voices: dict[str, Voice]) -> Manifest:
    """Add each voice whose base this model has."""
    if taken := voices.keys() & manifest.voices.keys():
        raise InvalidArgumentError(f"{min(taken)} is a stock voice's name; rename that voice file")
    usable = {name: voice for name, voice in voices.items() if voice.base in manifest.pitches_hz}
    return replace(
        manifest,
        voices=manifest.voices | {n: manifest.voices[v.base] for n, v in usable.items()},
        pitches_hz=manifest.pitches_hz | {name: v.pitch_hz for name, v in usable.items()},
        clones={name: {"base": v.base, "timbre": _file_name(v)} for name, v in usable.items()},
    )


def add_to_repository(repository: Path, voices: dict[str, Voice]) -> None:
    for voice in voices.values():
        np.save(repository / _file_name(voice), voice.timbre)
    for folder in filter(Path.is_dir, (repository / name for name in PIPELINES)):
        (manifest := with_voices(Manifest.read(folder), voices)).write(folder)
        for name in sorted(voices.keys() - manifest.voices.keys()) if manifest.pitches_hz else ():
            log.warning("%s lacks %s, from which %s is made", folder.name, voices[name].base, name)


def served(repository: Path, manifest: Manifest, name: str) -> tuple[float, Samples]:
    """Return a voice's pitch as a ratio to that of its stock voice, and its timbre."""
    if not (clone := manifest.clones.get(name)):
        return 1.0, timbre.UNCHANGED
    ratio = manifest.pitches_hz[name] / manifest.pitches_hz[clone["base"]]
    return ratio, _load(repository / clone["timbre"])


def _file_name(voice: Voice) -> str:
    """The name follows the content, so a request keeps its voice when the folder is read again."""
    return TIMBRE_FILES.replace("*", hashlib.sha256(voice.timbre.tobytes()).hexdigest()[:20])


@lru_cache(256)
def _load(path: Path) -> Samples:
    weights: Samples = np.load(path)
    return weights

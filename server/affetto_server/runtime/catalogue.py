"""The public `voices` model: what this server offers, as JSON."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np

from affetto_frontend.text.lexicon import SERVER_LEXICON
from affetto_server.runtime import triton
from affetto_spec import limits
from affetto_spec.capabilities import Catalogue, ModelEntry
from affetto_spec.manifest import Manifest
from affetto_spec.pipelines import PIPELINES
from affetto_spec.wire import CATALOGUE


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


class Voices:
    def initialize(self, args: triton.Arguments) -> None:
        self._repository = Path(args["model_repository"]).parent
        self._release = version("affetto")

    def execute(self, requests: list[triton.Request]) -> list[triton.Response]:
        """Reads the manifests each time, since new weights can bring other voices."""
        folders = (self._repository / pipeline for pipeline in PIPELINES)
        manifests = [Manifest.read(folder) for folder in folders if folder.is_dir()]
        lexicon = self._repository / SERVER_LEXICON
        catalogue: Catalogue = {
            "release": self._release,
            "models": {
                m.pipeline: ModelEntry(
                    **PIPELINES[m.pipeline].capabilities,
                    voices=list(m.voices),
                    languages=m.voice_languages(),
                    emotions=m.emotions,
                    sample_rate=m.sample_rate,
                    weights=m.weights,
                    precision=m.precision,
                    cloned={n: _digest([c, m.pitches_hz[n]]) for n, c in m.clones.items()},
                )
                for m in manifests
            },
            "limits": {
                "max_text_characters": limits.MAX_TEXT_CHARACTERS,
                "max_text_phonemes": limits.MAX_TEXT_PHONEMES,
                "min_speed": limits.MIN_SPEED,
                "max_speed": limits.MAX_SPEED,
                "min_reference_s": limits.MIN_SPEECH_S,
                "max_reference_s": limits.MAX_REFERENCE_S,
                "max_reference_bytes": limits.MAX_INPUT_BYTES["REFERENCE"],
                "max_source_s": limits.MAX_SOURCE_S,
                "max_source_bytes": limits.MAX_INPUT_BYTES["SOURCE"],
            },
            "lexicon": _digest(lexicon.read_text()) if lexicon.exists() else None,
        }
        answer = {CATALOGUE: np.array([json.dumps(catalogue).encode()], object)}
        return [triton.success(answer) for _ in requests]

"""Finding a Piper voice, on the hub or on disk, and reading its settings."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from affetto_models.pipelines.dets.config import HubVoice, VoiceConfig
from affetto_models.published import hub_file
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.files import sha256_of

HUB_REPOSITORY = "rhasspy/piper-voices"
HUB_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<voice>\w+)-(?P<quality>\w+)")


@dataclass(frozen=True)
class PiperVoice:
    graph: Path
    settings: Path
    config: VoiceConfig
    duration_temperature: float
    speaker: int
    hub: HubVoice | None


def _download(name: str, suffix: str) -> Path:
    parts = HUB_NAME.fullmatch(name)
    if parts is None:
        raise InvalidArgumentError(
            f"Piper voice {name!r} is neither an .onnx file nor a hub name "
            "such as en_US-ljspeech-medium"
        )
    folder = "{language}/{locale}/{voice}/{quality}".format(**parts.groupdict())
    return hub_file(HUB_REPOSITORY, f"{folder}/{name}{suffix}")


def download_graph(name: str, sha256: str) -> Path:
    path = _download(name, ".onnx")
    if (found := sha256_of(path)) != sha256:
        raise AffettoError(
            f"{path} has SHA-256 {found}, but the checkpoint was trained on {sha256}; "
            "delete the file to download it again"
        )
    return path


def find_voice(name_or_path: str, speaker: int = 0) -> PiperVoice:
    """Take a hub name, or the path of an `.onnx` file with its `.onnx.json` beside it."""
    if name_or_path.endswith(".onnx"):
        graph, settings, hub = Path(name_or_path), Path(f"{name_or_path}.json"), None
        if missing := [path for path in (graph, settings) if not path.is_file()]:
            raise InvalidArgumentError(f"the Piper voice needs {missing[0]}, which is not a file")
    else:
        graph, settings = _download(name_or_path, ".onnx"), _download(name_or_path, ".onnx.json")
        hub = HubVoice(name=name_or_path, sha256=sha256_of(graph), speaker=speaker)
    try:
        fields = json.loads(settings.read_bytes())
        standard_name = HUB_NAME.fullmatch(graph.stem)
        config = VoiceConfig(
            name=standard_name["voice"] if standard_name else graph.stem,
            sample_rate=fields["audio"]["sample_rate"],
            espeak_voice=fields["espeak"]["voice"],
            phoneme_ids=fields["phoneme_id_map"],
            prior_temperature=fields["inference"]["noise_scale"],
            length_scale=fields["inference"]["length_scale"],
        )
        duration_temperature, speakers = fields["inference"]["noise_w"], fields["num_speakers"]
    except (ValueError, KeyError) as error:
        raise InvalidArgumentError(f"{settings} is not a Piper voice's JSON: {error!r}") from error
    if (kind := fields.get("phoneme_type", "espeak")) != "espeak":
        raise InvalidArgumentError(f"{settings} has phoneme_type {kind!r}; only espeak is read")
    if not 0 <= speaker < speakers:
        raise InvalidArgumentError(f"speaker is {speaker}; {graph.stem} has 0 to {speakers - 1}")
    return PiperVoice(graph, settings, config, duration_temperature, speaker, hub)

"""Weights that others published, read without torch."""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from affetto_models.catalogue import read_tensors
from affetto_spec.arrays import Arrays
from affetto_spec.cache.wheels import RESEMBLYZER
from affetto_spec.errors import AffettoError

REVISIONS = {
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
}
"""The bundled weights were trained on these commits. Other models are taken as given."""


def hub_file(repository: str, name: str) -> Path:
    try:
        return Path(hf_hub_download(repository, name, revision=REVISIONS.get(repository)))
    except (EntryNotFoundError, HfHubHTTPError) as error:
        raise AffettoError(
            f"cannot download {name} from huggingface.co/{repository}: {error}"
        ) from error


def hub_tensors(repository: str) -> Arrays:
    return read_tensors(hub_file(repository, "model.safetensors"))


def whisper_tensors(repository: str) -> Arrays:
    """Return the tensors of a Whisper model's encoder."""
    prefix, tensors = "model.encoder.", hub_tensors(repository).items()
    return {name.removeprefix(prefix): x for name, x in tensors if name.startswith(prefix)}


class _Layout(pickle.Unpickler):
    """Reads each tensor of `torch.save` as its storage's key, its offset and its shape."""

    def find_class(self, module: str, name: str) -> Any:
        return {
            "OrderedDict": OrderedDict,
            "FloatStorage": None,
            "_rebuild_tensor_v2": lambda key, offset, shape, *_: (key, offset, shape),
        }[name]

    def persistent_load(self, storage: Any) -> Any:
        return storage[2]


def resemblyzer_tensors() -> Arrays:
    """The file has torch's first format: five pickles, and then each storage after its length."""
    with RESEMBLYZER.path().open("rb") as file:
        *_, saved, keys = [_Layout(file).load() for _ in range(5)]
        storages = {
            key: np.frombuffer(file.read(4 * int.from_bytes(file.read(8), "little")), "<f4")
            for key in keys
        }
    return {
        name: storages[key][offset : offset + np.prod(shape)].reshape(shape)
        for name, (key, offset, shape) in saved["model_state"].items()
    }

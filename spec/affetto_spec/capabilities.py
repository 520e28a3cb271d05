"""What a pipeline can do, and how a model is picked for a request that names none."""

import re
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, TypedDict

from affetto_spec.errors import InvalidArgumentError, NotFoundError
from affetto_spec.languages import code_of
from affetto_spec.shared.blends import blend_in
from affetto_spec.wire import STREAM_SUFFIX

Task = Literal["speech", "conversion"]
LIVE = "PCM"
"""A pipeline that has this among its inputs converts live streams."""


class Capabilities(TypedDict):
    task: Task
    description: str
    inputs: list[str]
    """It honours these, beside FORMAT and OUTPUT_RATE."""
    needs_one_of: list[str]


class ModelEntry(Capabilities):
    """A pipeline's entry in the catalogue adds what its weights decide."""

    voices: list[str]
    languages: dict[str, str]
    """The language of each voice that reads text. The first voice of each is its default."""
    emotions: list[str]
    sample_rate: int
    weights: str
    precision: str
    cloned: dict[str, str]
    """The voices that an operator has added, each with a digest that changes with its file."""


class Catalogue(TypedDict):
    release: str
    models: dict[str, ModelEntry]
    """They are in the order in which they are picked."""
    limits: dict[str, float]
    lexicon: str | None
    """A digest of the server's lexicon, if it has one."""


@dataclass(frozen=True)
class Pipeline:
    name: str
    task: Task
    description: str
    inputs: tuple[str, ...]
    """These are names from the wire contract, and PITCH where SSML can set the pitch."""
    needs_one_of: tuple[str, ...] = ()
    rank: int = 100
    """Of the pipelines that could serve a request, the one with the lowest rank does."""
    shared: tuple[str, ...] = ()
    """It calls these shared models beside its own."""
    embedded: tuple[str, ...] = ()
    """These shared models are exported into its own graphs."""

    @property
    def public_models(self) -> tuple[str, ...]:
        streams = self.task == "speech" or LIVE in self.inputs
        return (self.name, self.name + STREAM_SUFFIX) if streams else (self.name,)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            task=self.task,
            description=self.description,
            inputs=list(self.inputs),
            needs_one_of=list(self.needs_one_of),
        )


def split_voice(name: str) -> tuple[str, str | None]:
    """A voice may bring an emotion after a dot, as in `emma.happy`."""
    voice, *emotion = re.split(r"\.(?!\d)", name, maxsplit=1)  # A weight may have a dot too.
    return voice, "".join(emotion).lower() or None


def lacking(voices: Collection[str], known: Collection[str]) -> list[str]:
    """Return those of the voices, and of the voices in blends, that are not known."""
    parts = (blend_in(voice, "VOICE") for voice in voices if voice not in known)
    return [name for blend in parts for name in blend if name not in known]


def objection(name: str, model: Capabilities, inputs: Collection[str]) -> str | None:
    """Say why this model cannot serve a request with these inputs, if it cannot."""
    if extra := sorted(set(inputs) - set(model["inputs"])):
        return f"{name} cannot honour {'a live stream' if extra[0] == LIVE else extra[0]}"
    if model["needs_one_of"] and not set(inputs) & set(model["needs_one_of"]):
        return f"{name} needs {' or '.join(model['needs_one_of'])}"
    return None


def candidates(
    models: Mapping[str, Capabilities], task: Task, inputs: Collection[str]
) -> list[str]:
    """Return the models that honour all of these inputs, in their order. There is at least one."""
    objections = {
        name: objection(name, model, inputs)
        for name, model in models.items()
        if model["task"] == task
    }
    if not objections:
        raise NotFoundError(f"this server has no model for {task}")
    if all(objections.values()):
        raise InvalidArgumentError("; ".join(filter(None, objections.values())))
    return [name for name, objected in objections.items() if not objected]


def choose_model(
    models: Mapping[str, ModelEntry],
    task: Task,
    inputs: Collection[str],
    voices: Collection[str] = (),
    languages: Collection[str] = (),
) -> str:
    """Return the first model that honours the inputs and has all the voices and languages.

    If none has the languages, the first of the others will say which it has.
    """
    names = candidates(models, task, inputs)
    if codes := set(map(code_of, languages)):
        names.sort(key=lambda name: not codes <= set(models[name]["languages"].values()))
    for name in names:
        if not lacking(voices, models[name]["voices"]):
            return name
    known = dict.fromkeys(voice for name in names for voice in models[name]["voices"])
    if unknown := lacking(voices, known):
        raise InvalidArgumentError(
            f"VOICE {reprlib.repr(unknown[0])} is unknown; there are {', '.join(known)}"
        )
    raise InvalidArgumentError(f"no one model has all of the voices {', '.join(voices)}")

"""Giving a trained EmoQ-TTS a corpus's emotions, and changing nothing else that it says.

Each emotion gets a new axis of the embedding, and only the weights on that axis learn. They are so
few that minutes of speech will do.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_spec.errors import InvalidArgumentError
from affetto_training.fastspeech.batches import Batch
from affetto_training.fastspeech.examples import Corpus
from affetto_training.fastspeech.fitting import fit_backbone
from affetto_training.trainer import Losses, Trainer, masked_mean

RATE = 0.06


def _widened(old: EmoqTts, names: tuple[str, ...]) -> tuple[EmoqTts, list[Tensor]]:
    """Return the model with an axis for each name, and the parameters that have new entries."""
    sizes, inventory = old.config.sizes, old.config.inventory
    emotions = tuple(dict.fromkeys([*inventory.emotions, *names]))
    changes = {
        "sizes": sizes.model_copy(update={"emotion_width": sizes.emotion_width + len(names)}),
        "inventory": inventory.model_copy(update={"emotions": emotions}),
    }
    model, learners = EmoqTts(old.config.model_copy(update=changes)).requires_grad_(False), []
    state, parameters = model.state_dict(), dict(model.named_parameters())
    for name, known in old.state_dict().items():
        corner, free = tuple(map(slice, known.shape)), torch.ones_like(state[name])
        state[name].zero_()[corner], free[corner] = known, 0
        if name == "emotion_renderer.emotions.weight":
            free[list(map(emotions.index, names))] = 1
        if name in parameters and free.any():
            learners.append(parameters[name].requires_grad_())
            learners[-1].register_hook(partial(_masked, free))
    return model, learners


def _masked(free: Tensor, gradient: Tensor) -> Tensor:
    return gradient * free.to(gradient.device)


def extend(init: Path, corpus: Corpus, trainer: Trainer) -> EmoqTts:
    """An emotion that the checkpoint has already is replaced."""
    old, own = EmoqTts.load(init), corpus.inventory
    model, learners = _widened(old, own.emotions[1:])
    inventory, renderer = model.config.inventory, model.emotion_renderer
    examples = [
        replace(
            example,
            speaker=inventory.speakers.index(own.speakers[example.speaker]),
            emotion=inventory.emotions.index(own.emotions[example.emotion]),
        )
        for example in corpus.examples
        if example.emotion and own.speakers[example.speaker] in inventory.speakers
    ]
    weakest, span = torch.zeros(2, len(inventory.emotions))
    for axis, name in enumerate(own.emotions[1:], old.config.sizes.emotion_width):
        row = inventory.emotions.index(name)
        if not (strengths := [e.strength for e in examples if e.emotion == row]):
            raise InvalidArgumentError(f"no speaker of {init} has a recording that is {name}")
        weakest[row], span[row] = min(strengths), max(max(strengths) - min(strengths), 1e-3)
        renderer.table[row] = 0
        renderer.table[row, :, axis] = weakest[row] + span[row] * torch.linspace(
            0, 1, renderer.levels
        )
    model.to(trainer.device)
    weakest, span = weakest.to(trainer.device), span.to(trainer.device)

    def rendered(batch: Batch, text: Tensor) -> tuple[Tensor, Losses]:
        intensity = ((batch.strength - weakest[batch.emotion]) / span[batch.emotion])[:, None]
        error = renderer.predict(text, batch.token_mask, batch.emotion) - intensity
        loss = masked_mean(error.abs(), batch.token_mask[..., 0])
        return renderer(batch.emotion, intensity), {"intensity": loss}

    corpus, optimiser = (
        replace(corpus, examples=examples, inventory=inventory),
        torch.optim.Adam(learners, RATE),
    )
    fit_backbone(
        trainer,
        "emotions",
        1.0,
        RATE,
        corpus,
        model.backbone,
        rendered,
        [renderer],
        optimiser=optimiser,
    )
    return model

"""Fixed-size excerpts of examples: a run of tokens, and a run of frames inside it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_spec.arrays import excerpt, mask
from affetto_spec.shared.mel_tts import timing
from affetto_training.corpus.voices import balanced
from affetto_training.fastspeech.examples import Corpus, Example

TOKENS, FRAMES = 64, 112
# Voices give the sound, other readers the words, and actors the emotions.
VOICES, READERS, ACTORS, REHEARSED = range(4)
SHARES = (0.74, 0.05, 0.21, 0.36)
UNCONVINCING_WEIGHT = 0.15


class Batch(NamedTuple):
    indices: list[int]
    first_tokens: list[int]
    speaker: Tensor
    emotion: Tensor
    ids: Tensor
    token_mask: Tensor
    counts: Tensor
    pitch: Tensor
    strength: Tensor
    natural: Tensor
    """1 where pitch and timing are the speaker's own."""
    energy: Tensor
    # From here on, frames; these include the decoder's context at both ends.
    owner: Tensor
    timing: Tensor
    f0_hz: Tensor
    frame_mask: Tensor
    mel: Tensor

    def spread(self, tokens: Tensor) -> Tensor:
        """Turn `(batch, tokens, n)` into `(batch, frames, n)`."""
        return tokens.gather(1, self.owner[..., None].expand(-1, -1, tokens.shape[2]))

    def tokens_of(self, sequences: Sequence[NDArray[Any]]) -> Tensor:
        """Cut what has one row for each token of each example as this batch was cut."""
        cuts = zip(self.indices, self.first_tokens, strict=True)
        rows = np.stack([excerpt(sequences[i], at, at + TOKENS) for i, at in cuts])
        return torch.from_numpy(rows).to(self.ids.device)


def groups_of(corpus: Corpus) -> list[int]:
    voices = set(corpus.inventory.voices.values())
    groups = dict.fromkeys(corpus.actors, ACTORS) | dict.fromkeys(voices, VOICES)
    return [REHEARSED if e.rehearsed else groups.get(e.speaker, READERS) for e in corpus.examples]


class Batches:
    def __init__(
        self,
        corpus: Corpus,
        reach_frames: int,
        shares: Sequence[float] = SHARES,
    ) -> None:
        self._examples, self._reach = corpus.examples, reach_frames
        self.groups = groups_of(corpus)
        weights = [
            max(len(e.ids) / TOKENS, 1) * (1.0 if e.convincing else UNCONVINCING_WEIGHT)
            for e in corpus.examples
        ]
        # A voice with a quarter as much speech as another is drawn half as often.
        speakers = torch.tensor([example.speaker for example in corpus.examples])
        groups, each = torch.tensor(self.groups), torch.tensor(weights)
        sizes = speakers.bincount(recorded := each * (groups != REHEARSED))
        even = balanced(recorded, speakers, sizes.sqrt().tolist())
        self._weights = balanced(even.where(groups == VOICES, each), groups, shares)

    def draw(self, size: int) -> Batch:
        """Rows of the voices come first, and of those the natural ones."""
        drawn = torch.multinomial(self._weights, size, replacement=True).tolist()
        indices = sorted(drawn, key=lambda i: (self.groups[i], self._examples[i].varied))
        examples = [self._examples[index] for index in indices]
        firsts = [excerpt_start(len(example.ids), TOKENS) for example in examples]
        columns = zip(*map(self._cut, examples, firsts), strict=True)
        tensors = (torch.from_numpy(np.stack(column)) for column in columns)
        return Batch(indices, firsts, *tensors)

    def _cut(self, example: Example, first: int) -> tuple[NDArray[Any], ...]:
        tokens = first, first + TOKENS
        counts = excerpt(example.counts, *tokens)
        total = int(counts.sum())
        start = excerpt_start(total, FRAMES) - self._reach
        frames = start, start + FRAMES + 2 * self._reach
        absolute = np.arange(*frames) + example.counts[:first].sum()
        return (
            np.array(example.speaker),
            np.array(example.emotion),
            excerpt(example.ids, *tokens),
            mask(len(example.ids), *tokens)[:, None],
            counts,
            excerpt(example.pitch, *tokens),
            np.array(example.strength, np.float32),
            np.full((1, 1), not example.varied, np.float32),
            excerpt(example.energy, *tokens),
            excerpt(np.arange(TOKENS).repeat(counts), *frames),
            excerpt(timing(counts), *frames),
            example.f0_hz(absolute),
            mask(total, *frames)[:, None],
            example.mel(absolute),
        )


def excerpt_start(length: int, size: int) -> int:
    """Draws past either end are clamped, so that ends come up as often as the middle."""
    last = max(length - size, 0)
    return min(max(int(torch.randint(-size // 2, last + size // 2, ())), 0), last)

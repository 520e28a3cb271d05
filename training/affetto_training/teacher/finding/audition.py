"""How far each voice may go in each emotion, and still be clean and itself.

Distill-MOS and Resemblyzer choose this one number, on training text. No gradient comes from them.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from affetto_client import Audio
from affetto_models.shared.resemblyzer import Resemblyzer
from affetto_spec.shared.speaker import partials
from affetto_training.evaluation.judges import at_16k, load_distill_mos
from affetto_training.teacher import manner as parts
from affetto_training.teacher.kokoro import SAMPLE_RATE
from affetto_training.teacher.performer import Line, Performer
from affetto_training.teacher.script import some_lines

log = logging.getLogger(__name__)

FREEDOMS = (0.6, 1.1, 1.6)
LINES, TOKENS = 2, range(40, 50)
"""How many lines each voice says at a scale of 1, and their lengths."""
MIN_MOS, MOS_LOSS, MIN_LIKENESS = 3.9, 0.35, 0.75
"""A voice that is not much above MIN_MOS when neutral may still lose MOS_LOSS."""


class Audition:
    def __init__(self, performer: Performer, script: Sequence[Sequence[Line]], scale: int) -> None:
        self._performer, self._count, device = performer, LINES * scale, performer.device
        self._mos, self._speaker = load_distill_mos().to(device), Resemblyzer().to(device)
        self._lines = [
            (some_lines(own, TOKENS, self._count) * self._count)[: self._count] for own in script
        ]
        mos, embeddings = self._judge(torch.zeros(len(script), parts.SIZE, device=device))
        self._floors = (mos - MOS_LOSS).clamp(max=MIN_MOS)
        self._centroids = normalize(embeddings.mean(dim=1, keepdim=True), dim=2)

    @torch.no_grad()
    def freedoms(self, manners: Callable[[float], Tensor], emotions: Sequence[str]) -> Tensor:
        """Return the greatest freedom that passes, for each emotion but neutral and each voice."""
        chosen = []
        for number, name in enumerate(emotions[1:], 1):
            judged = [self._judge(manners(freedom)[number]) for freedom in FREEDOMS]
            mos, embeddings = (torch.stack(column) for column in zip(*judged, strict=True))
            likeness = (embeddings * self._centroids).sum(dim=3).mean(dim=2)
            faults = torch.stack([self._floors - mos, MIN_LIKENESS - likeness]).cummax(dim=1).values
            limits = [[np.interp(0, x, FREEDOMS) for x in kind.T] for kind in faults.cpu().numpy()]
            chosen.append(np.min(limits, axis=0))
            log.info(
                "%s: freedom %s; from the least to the most, Distill-MOS %s and likeness %s",
                name,
                *(
                    np.round(x, 2)
                    for x in (chosen[-1], mos.mean(1).tolist(), likeness.mean(1).tolist())
                ),
            )
        return self._floors.new_tensor(np.array(chosen))

    def _judge(self, manners: Tensor) -> tuple[Tensor, Tensor]:
        """Return each voice's score, and its embeddings `(voices, lines, width)`."""
        scores, embeddings = zip(*map(self._judge_voice, self._lines, manners), strict=True)
        return torch.stack(scores), torch.stack(embeddings)

    @torch.no_grad()
    def _judge_voice(self, lines: Sequence[Line], manner: Tensor) -> tuple[Tensor, Tensor]:
        manners = manner.expand(len(lines), -1)
        score = self._performer.plan(lines, manners)
        rendered = self._performer.render(lines, manners, score).cpu().numpy()
        waves = manners.new_tensor(np.stack([at_16k(Audio(row, SAMPLE_RATE)) for row in rendered]))
        loud = (waves.abs() > waves.abs().amax(dim=1, keepdim=True) / 50).cpu().numpy()
        spans = (slice(*np.flatnonzero(row)[[0, -1]]) for row in loud)
        pieces = [partials(x[span]) for x, span in zip(waves.cpu().numpy(), spans, strict=True)]
        heard = self._speaker(waves.new_tensor(np.concatenate(pieces))).split(
            list(map(len, pieces))
        )
        embeddings = normalize(torch.stack([rows.mean(dim=0) for rows in heard]), dim=1)
        return self._mos(waves).mean(), embeddings

"""Distance-based emotion intensity quantisation (Eq. 1 to 4)."""

import torch
from torch import Tensor

from affetto_models.pipelines.emoq_tts.model import quantise

SHRINKAGE = 0.1
OUTLIER_FENCE = 1.5
WHITENING_FLOOR = 0.05


def lda_direction(emotional: Tensor, neutral: Tensor) -> Tensor:
    """w* of Eq. 1, at unit length, pointing from neutral towards the emotion."""
    within = emotional.T.cov(correction=0) + neutral.T.cov(correction=0)
    ridge = (SHRINKAGE * within.diagonal().mean() + 1e-8) * torch.eye(len(within))
    direction = torch.linalg.solve(within + ridge, emotional.mean(0) - neutral.mean(0))
    return torch.nn.functional.normalize(direction, dim=0)


def intensities(emotional: Tensor, neutral: Tensor) -> tuple[Tensor, Tensor]:
    """For `(n, return width)` embeddings: intensities from 0 to 1, and which are not outliers.

    Eq. 3 takes an absolute distance. Here the far side of neutral counts as 0, since it would
    otherwise share its levels with the emotion that it is the opposite of.
    """
    distance = ((emotional - neutral.mean(0)) @ lda_direction(emotional, neutral)).clamp(min=0)
    lower, upper = distance.quantile(torch.tensor([0.25, 0.75]))
    fence = OUTLIER_FENCE * (upper - lower)
    kept = (distance >= lower - fence) & (distance <= upper + fence)
    least, most = distance[kept].aminmax()
    return ((distance - least) / (most - least + 1e-8)).clamp(0, 1), kept


def embedding_table(embeddings: Tensor, intensity: Tensor, levels: int) -> Tensor:
    """Eq. 4's mean embedding of each level, read off the best straight line through them all.

    The means themselves bend back at the sparse top levels, and pitch would fall again there.
    """
    labels = quantise(intensity, levels).float()
    offsets = labels - labels.mean()
    slope = offsets @ embeddings / (offsets @ offsets + 1e-8)
    return embeddings.mean(0) + (torch.arange(levels) - labels.mean())[:, None] * slope


def through_neutral(table: Tensor, usual: Tensor) -> Tensor:
    """Put each emotion's levels on the ray from neutral through its `usual` intensity's row.

    Within one emotion, embeddings differ more by their sounds than by their strength. So Eq. 4's
    line may run across that ray, and a higher level would then be no stronger.
    """
    emotions, levels, _ = table.shape
    chosen = quantise(usual, levels)
    scales = 1 + (torch.arange(levels, device=table.device) - chosen[:, None]) / (levels - 1)
    return scales[..., None] * table[torch.arange(emotions), chosen][:, None]


def whiten(table: Tensor) -> Tensor:
    """Even out the directions that the rows of `(emotions, levels, width)` span.

    Arousal takes up nearly all of the embedding, which leaves happy and angry almost parallel.
    """
    rows = table.flatten(0, 1)
    _, strengths, directions = torch.linalg.svd(rows, full_matrices=False)
    gains = strengths[0] / (strengths + WHITENING_FLOOR * strengths[0] + 1e-8)
    whitened: Tensor = table @ directions.T * gains @ directions / 2
    return whitened

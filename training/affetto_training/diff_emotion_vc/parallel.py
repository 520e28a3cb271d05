"""Takes of one sentence by one actor in different emotions, and how their sounds line up.

A recording's own content features give its emotion away. Given those of a parallel take,
the decoder has
to find it in the emotion input.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from affetto_training.fastspeech.examples import Example, Floats

FAR_FRAMES = 10_000


def find_parallel(examples: Sequence[Example]) -> list[list[int]]:
    """For each example, return the others with its speaker and its sounds, but not its emotion."""
    keys = [(e.speaker, e.ids[e.sounds].tobytes()) for e in examples]
    takes = defaultdict(list)
    for index, key in enumerate(keys):
        takes[key].append(index)
    return [
        [other for other in takes[key] if examples[other].emotion != example.emotion]
        for example, key in zip(examples, keys, strict=True)
    ]


def matching_frames(frames: Floats, example: Example, take: Example) -> Floats:
    """Return where in the parallel take's clip the same point of the same sound is."""
    return np.asarray(np.interp(frames, _edges(example), _edges(take)), np.float32)


def _edges(example: Example) -> Floats:
    """Return each sound's start and end. Outside them, time passes as it is."""
    ends = example.first_frame + example.counts.cumsum()
    edges = np.column_stack([ends - example.counts, ends])[example.sounds].ravel()
    return np.array([edges[0] - FAR_FRAMES, *edges, edges[-1] + FAR_FRAMES], np.float32)

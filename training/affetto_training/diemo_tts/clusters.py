"""Clustering and matching of emotion: each speaker's clusters, lined up across speakers."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import ConvexHull
from sklearn.cluster import KMeans

from affetto_spec.errors import InvalidArgumentError
from affetto_training.fastspeech.examples import Floats

CLUSTERS = 6
MATCHING_ROUNDS = 10


def neutral_cluster(centres: Floats) -> int:
    """Eq. 1: the centre whose removal costs the convex hull least."""
    hulls = (ConvexHull(np.delete(centres, i, 0), qhull_options="QJ") for i in range(len(centres)))
    return int(np.argmax([hull.area for hull in hulls]))


def directions(centres: Floats, origin: Floats) -> Floats:
    """Return azimuth and elevation around `origin`, as unit vectors so that angles do not wrap."""
    offsets = centres - origin
    return np.asarray(offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9))


def match(speakers: list[Floats]) -> list[NDArray[np.int64]]:
    """For each speaker's directions, return the shared emotion of each: repeated Hungarian
    assignment.
    """
    consensus = speakers[0]
    for _ in range(MATCHING_ROUNDS):
        orders = [linear_sum_assignment(own @ consensus.T, maximize=True)[1] for own in speakers]
        lined_up = [own[order.argsort()] for own, order in zip(speakers, orders, strict=True)]
        consensus = directions(np.mean(lined_up, axis=0), np.zeros(3, np.float32))
    return orders


def cluster_emotions(
    attributes: Floats, speakers: NDArray[np.int64], actors: frozenset[int]
) -> NDArray[np.int64]:
    """Return a shared cluster for each recording. 0 is neutral, and holds all who only read."""
    found, headings = [], []
    for speaker in sorted(actors):
        if len(rows := np.flatnonzero(speakers == speaker)) >= CLUSTERS:
            means = KMeans(CLUSTERS, n_init=4, random_state=0).fit(attributes[rows])
            centres = means.cluster_centers_
            others = np.delete(np.arange(CLUSTERS), neutral := neutral_cluster(centres))
            found.append((rows, means.labels_, others))
            headings.append(directions(centres[others], centres[neutral]))
    if not found:
        raise InvalidArgumentError(f"no speaker with emotions has {CLUSTERS} recordings")
    shared = np.zeros(len(speakers), np.int64)
    for (rows, labels, others), order in zip(found, match(headings), strict=True):
        renumbered = np.zeros(CLUSTERS, np.int64)
        renumbered[others] = order + 1
        shared[rows] = renumbered[labels]
    return shared

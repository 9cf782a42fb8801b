"""Association over several scans: exact where a cluster is small, and by belief propagation elsewhere.

Williams & Lau, "Multiple scan data association by convex variational inference", IEEE Trans. Signal
Processing, 2018, describe the graph. This is its plain loopy form, damped.
"""

import math

import numpy as np

from mot_tracker.arrays import Ints
from mot_tracker.association.exact import Choices, Solution, solve_small_clusters
from uav_core.kernels import kernel

_MAX_ROUNDS = 30
_TOLERANCE = 5e-3  # of a probability


def solve(choices: Choices) -> Solution:
    solution = solve_small_clusters(choices)
    tracks = (~solution.solved).nonzero()[0]
    if len(tracks):
        _propagate(choices, tracks, solution)
        _decode(choices, (-solution.probability).argsort(), solution)
    return solution


@kernel
def _links(choices: Choices, tracks: Ints) -> tuple[Ints, Ints, Ints]:
    """One link for each track and detection that it may use.

    Returns where each track's links start, their detections, and `uses` with links in place of detections.
    """
    start, detection = np.zeros(len(tracks) + 1, np.int64), np.empty(choices.uses.size, np.int64)
    links, latest, count = np.full(choices.uses.shape, -1), np.full(choices.detection_count, -1), 0
    for place, i in enumerate(tracks):
        for option in range(choices.start[i], choices.start[i + 1]):
            for scan in range(choices.uses.shape[1]):
                j = choices.uses[option, scan]
                if j >= 0:
                    if latest[j] < start[place]:
                        latest[j], detection[count], count = count, j, count + 1
                    links[option, scan] = latest[j]
        start[place + 1] = count
    return start, detection[:count], links


@kernel
def _propagate(choices: Choices, tracks: Ints, out: Solution) -> None:
    """A link's claim is the odds that its track would use the detection, were it free."""
    link_start, detection, links = _links(choices, tracks)
    claim, claims = np.zeros(len(detection)), np.zeros(choices.detection_count)
    offer, using, belief = np.ones(len(detection)), np.zeros(len(detection)), np.empty(len(choices.weight))
    for turn in range(_MAX_ROUNDS):
        change = 0.0
        for place, i in enumerate(tracks):
            for link in range(link_start[place], link_start[place + 1]):
                offer[link], using[link] = 1.0 / (1.0 + max(claims[detection[link]] - claim[link], 0.0)), 0.0
            total = choices.none[i]
            for option in range(choices.start[i], choices.start[i + 1]):
                belief[option] = choices.weight[option]
                for scan in range(links.shape[1]):
                    if links[option, scan] >= 0:
                        belief[option] *= offer[links[option, scan]]
                for scan in range(links.shape[1]):
                    if links[option, scan] >= 0:
                        using[links[option, scan]] += belief[option]
                total += belief[option]
            for option in range(choices.start[i], choices.start[i + 1]):
                change = max(change, abs(belief[option] / total - out.probability[option]))
                out.probability[option] = belief[option] / total
            out.none[i] = choices.none[i] / total
            for link in range(link_start[place], link_start[place + 1]):
                others = max(total - using[link], choices.none[i], 1e-12 * total)
                new = min(using[link] / offer[link] / others, 1e12)
                new = math.sqrt(new * claim[link]) if turn else new
                claims[detection[link]] += new - claim[link]
                claim[link] = new
        if change < _TOLERANCE:
            break


@kernel
def _decode(choices: Choices, by_probability: Ints, out: Solution) -> None:
    """A joint event with no conflict: the likeliest options first, unless taking none is likelier still."""
    track = np.empty(len(choices.weight), np.int64)
    for i in range(len(choices.none)):
        track[choices.start[i] : choices.start[i + 1]] = i
    taken = np.zeros(choices.detection_count + 1, np.bool_)  # the last stands for -1
    for option in by_probability:
        i = track[option]
        free = not out.solved[i] and out.none[i] < 0.5
        for j in choices.uses[option]:
            free &= not taken[j]
        if free:
            out.best[i], out.solved[i] = option, True
            for j in choices.uses[option]:
                taken[j] = j >= 0

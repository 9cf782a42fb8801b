"""Exact association in small clusters, for one scan or several.

Each track takes one of its options, or none, and no detection is used twice. Tracks are taken in turn,
and joint events that leave the same detections free for the remaining tracks share a node. A pass each
way over that net gives the marginals, and a trace back gives the best event. This is the idea of efficient
hypothesis management (Maskell, Briers & Wright, 2004), widened to options that use several detections.
"""

from typing import NamedTuple

import numpy as np

from mot_tracker.arrays import Floats, Ints, Mask
from mot_tracker.association.beliefs import Marginals, propagate_beliefs, unclaimed
from mot_tracker.gating import Pairs
from uav_core.kernels import inlined, kernel

MAX_EDGES = 1 << 15  # in one cluster's net: enough for any 9 tracks on 9 detections
_MAX_CONTESTED = 62  # detections, one bit each
_SLOTS = 1 << 12  # of the hash table of one layer's nodes


class Choices(NamedTuple):
    start: Ints  # (n + 1,): where each track's options start
    uses: Ints  # (options, scans): the detections of each option, or -1
    weight: Floats  # of each option
    none: Floats  # (n,): the weight of taking no option; above 0
    detection_count: int


class Solution(NamedTuple):
    probability: Floats  # of each option
    none: Floats
    best: Ints  # each track's option in the likeliest joint event, or -1
    solved: Mask  # the tracks for which these are set


@kernel
def _clusters(choices: Choices) -> tuple[Ints, Ints, Ints]:
    """Where each cluster starts in a list of tracks; that list; and each detection's bit, if contested."""
    n = len(choices.none)
    root = np.arange(n)
    owner = np.full(choices.detection_count, -1)
    bit = np.full(choices.detection_count, -1)
    for i in range(n):
        for option in range(choices.start[i], choices.start[i + 1]):
            for scan in range(choices.uses.shape[1]):
                j = choices.uses[option, scan]
                if j >= 0 and owner[j] < 0:
                    owner[j] = i
                elif j >= 0 and owner[j] != i:
                    bit[j], root[_find(root, i)] = 0, _find(root, owner[j])
    bounds, bits_used = np.zeros(n + 2, np.int64), np.zeros(n, np.int64)
    for j in range(len(bit)):
        if bit[j] == 0:
            cluster = _find(root, owner[j])
            bit[j], bits_used[cluster] = bits_used[cluster], bits_used[cluster] + 1
    for i in range(n):
        bounds[_find(root, i) + 2] += 1
    for cluster in range(2, n + 2):
        bounds[cluster] += bounds[cluster - 1]
    members = np.empty(n, np.int64)
    for i in range(n):
        cluster = _find(root, i)
        members[bounds[cluster + 1]] = i
        bounds[cluster + 1] += 1
    return bounds[:-1], members, bit


@inlined
def _find(root: Ints, i: int) -> int:
    while root[i] != i:
        root[i] = root[root[i]]
        i = root[i]
    return i


@kernel
def solve_small_clusters(choices: Choices) -> Solution:
    start, uses, weight, none, _ = choices
    n = len(none)
    out = Solution(np.zeros(len(weight)), np.zeros(n), np.full(n, -1), np.zeros(n, np.bool_))
    bounds, members, bit = _clusters(choices)
    mask, wanted_later = np.zeros(len(weight), np.int64), np.zeros(n, np.int64)
    edges, nodes = np.empty((MAX_EDGES, 4), np.int64), np.empty((MAX_EDGES + 1, 2), np.int64)
    flows, slots = np.empty((MAX_EDGES + 1, 4)), np.zeros(_SLOTS, np.int64)
    for cluster in range(n):
        wanted, fits = 0, bounds[cluster] < bounds[cluster + 1]
        for place in range(bounds[cluster + 1] - 1, bounds[cluster] - 1, -1):
            i = members[place]
            wanted_later[i] = wanted
            for option in range(start[i], start[i + 1]):
                for scan in range(uses.shape[1]):
                    j = uses[option, scan]
                    if j >= 0 and bit[j] >= 0:
                        fits &= bit[j] < _MAX_CONTESTED
                        mask[option] |= 1 << min(bit[j], _MAX_CONTESTED)
                wanted |= mask[option]
        if fits:
            tracks = members[bounds[cluster] : bounds[cluster + 1]]
            count = _build_net(choices, tracks, mask, wanted_later, edges, nodes, flows, slots)
            if count:
                _read_net(count, edges, nodes, flows, out)
    return out


# Columns of the net. A row of `flows` holds a node's three, and the weight of the edge of that number.
_SOURCE, _TARGET, _TRACK, _OPTION = range(4)
_USED, _BEST_EDGE = range(2)
_FORWARD, _BACKWARD, _BEST, _EDGE_WEIGHT = range(4)


@kernel
def _build_net(
    choices: Choices,
    tracks: Ints,
    mask: Ints,
    wanted_later: Ints,
    edges: Ints,
    nodes: Ints,
    flows: Floats,
    slots: Ints,
) -> int:
    """The forward pass. Returns the number of edges, or 0 if the net is too large or underflows."""
    nodes[0, _USED], flows[0, _FORWARD], flows[0, _BACKWARD], flows[0, _BEST] = 0, 1.0, 0.0, 1.0
    count, layer, next_layer, node_count = 0, 0, 1, 1
    for i in tracks:
        first, stop, largest = choices.start[i], choices.start[i + 1], choices.none[i]
        for option in range(first, stop):
            largest = max(largest, choices.weight[option])
        for node in range(layer, next_layer):
            for option in range(first, stop + 1):
                taken = mask[option] if option < stop else 0
                if taken & nodes[node, _USED]:
                    continue
                if count == MAX_EDGES or node_count - next_layer >= _SLOTS // 4:
                    slots[:] = 0
                    return 0
                used = (nodes[node, _USED] | taken) & wanted_later[i]
                slot = _slot_of(used, slots, nodes)
                if slots[slot] == 0:
                    slots[slot], nodes[node_count, _USED] = node_count, used
                    flows[node_count, _FORWARD] = flows[node_count, _BACKWARD] = 0.0
                    flows[node_count, _BEST], node_count = -1.0, node_count + 1
                target = slots[slot]
                w = (choices.weight[option] if option < stop else choices.none[i]) / largest
                edges[count, _SOURCE], edges[count, _TARGET], edges[count, _TRACK] = node, target, i
                edges[count, _OPTION], flows[count, _EDGE_WEIGHT] = (option if option < stop else -1), w
                flows[target, _FORWARD] += flows[node, _FORWARD] * w
                if flows[node, _BEST] * w > flows[target, _BEST]:
                    flows[target, _BEST], nodes[target, _BEST_EDGE] = flows[node, _BEST] * w, count
                count += 1
        for node in range(node_count - 1, next_layer - 1, -1):  # newest first keeps probe chains whole
            slots[_slot_of(nodes[node, _USED], slots, nodes)] = 0
        layer, next_layer = next_layer, node_count
    return count if flows[layer, _BEST] > 1e-280 else 0


@inlined
def _slot_of(used: int, slots: Ints, nodes: Ints) -> int:
    slot = ((used * 6364136223846793005) >> 52) & (_SLOTS - 1)
    while slots[slot] and nodes[slots[slot], _USED] != used:
        slot = (slot + 1) & (_SLOTS - 1)
    return slot


@kernel
def _read_net(count: int, edges: Ints, nodes: Ints, flows: Floats, out: Solution) -> None:
    node = edges[count - 1, _TARGET]  # the last layer has one node
    flows[node, _BACKWARD] = 1.0 / flows[node, _FORWARD]
    for edge in range(count - 1, -1, -1):
        source = edges[edge, _SOURCE]
        onward = flows[edge, _EDGE_WEIGHT] * flows[edges[edge, _TARGET], _BACKWARD]
        flows[source, _BACKWARD] += onward
        if edges[edge, _OPTION] < 0:
            out.none[edges[edge, _TRACK]] += flows[source, _FORWARD] * onward
        else:
            out.probability[edges[edge, _OPTION]] += flows[source, _FORWARD] * onward
    while node:
        edge = nodes[node, _BEST_EDGE]
        i, node = edges[edge, _TRACK], edges[edge, _SOURCE]
        out.best[i], out.solved[i] = edges[edge, _OPTION], True


def joint_marginals(pairs: Pairs, ratio: Floats, unseen: Floats, detection_count: int) -> Marginals:
    """JPDA: exact in small clusters, and by belief propagation in the rest."""
    start, detection = pairs
    uses = detection.reshape(-1, 1)
    probability, missed, _, solved = solve_small_clusters(
        Choices(start, uses, ratio, unseen, detection_count)
    )
    if not solved.all():
        loopy = propagate_beliefs(pairs, ratio, unseen, detection_count, 1e-3)
        probability = np.where(solved.repeat(np.diff(start)), probability, loopy[0])
        missed = np.where(solved, missed, loopy[1])
    return probability, missed, unclaimed(detection, probability, detection_count)

"""Who listens to whom, and the proof that their copies converge.

With W the matrix of each member's weights on its neighbours, the copies' disagreement falls into one mode for
each eigenvalue μ of W. With a delay of d steps and ε = k Δt, a mode goes as the roots of
z^(d+1) - (1 - ε) z^d - ε μ. With no delay, the slowest decays at k λ₂, for the Laplacian I - W.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from formation_control.bank import closed_loop, formation_gains
from formation_control.certificates import MARGIN, spectral_radius
from formation_control.conditions import STEP_S
from formation_control.consensus import COPY_LIFE_S, DRAW_PER_S
from formation_control.settings import Formation, FormationError
from uav_core.columns import Array
from uav_core.equipment import Airframe

LEAST_BYTES_PER_S = 600  # on less, beacons and copies leave no room for a lineup
PACKET_S = 0.4  # between a member's packets, which adds to the radio's delay


def linked(settings: Formation, members: Sequence[int]) -> Array:
    """Whether each pair (n, n) of members is linked: all are, unless the order lists its links."""
    rows = {aircraft: row for row, aircraft in enumerate(members)}
    links = np.full((len(rows), len(rows)), not settings.links)
    for one, other in settings.links:
        if one in rows and other in rows:
            links[rows[one], rows[other]] = links[rows[other], rows[one]] = True
    np.fill_diagonal(links, False)
    return links


def parts_of(links: Array) -> Array:
    """A label for each member, which is the same for those that can reach each other."""
    return np.asarray(connected_components(links, directed=False)[1])


def listening(settings: Formation, links: Array) -> Array:
    """Whose copy each member (row) takes. The first member leads."""
    listens = links.copy()
    if settings.scheme == "leader_following":
        listens[links[0]] = np.arange(len(links)) == 0
        listens[0] = False
    return listens


def convergence_per_s(listens: Array, gain_per_s: float, delay_s: float) -> float:
    """The rate at which the slowest disagreement decays; 0 or less if one never does."""
    share, delay = gain_per_s * STEP_S, round(delay_s / STEP_S)
    roots = np.concatenate(
        [np.linalg.eigvals(_delayed(1 - share, share * mu, delay)) for mu in _modes(listens)]
    )
    sizes = np.abs(np.delete(roots, np.abs(roots - 1).argmin()))  # that one is their agreeing
    return -math.log(max(sizes.max(initial=0.0), MARGIN)) / STEP_S


def check_consensus(settings: Formation, members: Sequence[int], slots: Array, airframe: Airframe) -> None:
    """For the slots (stages, members) of every shape. Raises FormationError."""
    if strangers := {each for link in settings.links for each in link} - set(members):
        raise FormationError(
            f"links aircraft {min(strangers)}, which is not one of its members. Remove the link."
        )
    links, delay_s = linked(settings, members), settings.radio_delay_s + PACKET_S
    if (apart := parts_of(links)).any():
        raise FormationError(
            f"has a disconnected graph: no links lead from aircraft {members[0]} to aircraft "
            f"{members[int(np.flatnonzero(apart)[0])]}. Add one to links."
        )
    if len(members) > 1 and delay_s >= COPY_LIFE_S:
        raise FormationError(
            f"cannot reach consensus with a radio delay of {settings.radio_delay_s:g} s, since copies are "
            f"dropped after {COPY_LIFE_S:g} s. Keep it under {COPY_LIFE_S - PACKET_S:g} s."
        )
    if len(members) > 1 and settings.radio_bytes_per_s < LEAST_BYTES_PER_S:
        raise FormationError(f"cannot agree on so little radio. Raise the budget to {LEAST_BYTES_PER_S} B/s.")
    # Any member may get any slot, or have to learn that all are ready, and copies are not relayed.
    if (across_m := np.abs(slots[:, :, None] - slots[:, None]).max()) > settings.radio_range_m:
        raise FormationError(
            f"has a disconnected graph: it is {across_m:.0f} m across, and the radio's range is "
            f"{settings.radio_range_m:g} m. Lower spacing_m, or set most_in_row."
        )
    listens = listening(settings, links)
    if convergence_per_s(listens, settings.consensus_per_s, delay_s) <= MARGIN:
        raise FormationError(
            f"has a consensus that does not converge, at a gain of {settings.consensus_per_s:g} "
            f"and a delay of {delay_s:g} s. Lower consensus_per_s to under {1 / STEP_S:g}."
        )
    if _pose_radius(settings, listens, airframe, round(delay_s / STEP_S)) >= 1 - MARGIN:
        raise FormationError(
            "has a pose that runs away, as its members chase each other's errors. "
            "Lower cohesion to under 1, or lower consensus_per_s."
        )


def _modes(listens: Array) -> Array:
    """The eigenvalues of W. A member that listens to nobody keeps its own copy."""
    weights = np.where(listens.any(axis=1, keepdims=True), listens, np.eye(len(listens)))
    return np.linalg.eigvals(weights / weights.sum(axis=1, keepdims=True)).real


def _delayed(own: float, theirs: float, delay: int) -> Array:
    """The matrix of x⁺ = own · x + theirs · (x as it was `delay` steps ago)."""
    A = np.eye(delay + 1, k=-1)
    A[0, 0] = own
    A[0, delay] += theirs
    return A


def _pose_radius(settings: Formation, listens: Array, airframe: Airframe, delay: int) -> float:
    """The spectral radius of the loop from the copies of the pose, through the aircraft, and back."""
    share, draw = settings.consensus_per_s * STEP_S, DRAW_PER_S * STEP_S
    if settings.scheme == "leader_following":  # the leader ignores its copy, so there is no loop
        return 0.0
    cohesion = settings.cohesion * (settings.scheme == "behavioural")
    aircraft, radius = closed_loop(formation_gains(settings, airframe)[0], airframe), 0.0
    for mu in np.unique(_modes(listens).round(6)):
        A = np.zeros((delay + 4, delay + 4))
        A[:3, :3], A[3:, 3:] = aircraft, (1 - draw) * _delayed(1 - share, share * mu, delay)
        A[4:, 3:] = np.eye(delay, delay + 1)
        A[:3, 3], A[3, 0] = np.eye(3)[0] - aircraft[:, 0], draw * cohesion
        radius = max(radius, spectral_radius(A))
    return radius

"""Fuse the tracks of aircraft with biased GPS over a busy road, and print Markdown tables.

    python benchmarks/fusion.py [--first-seed N]

The tracks are made up, with honest covariances, so the scores are of fusion alone. With Stone Soup installed,
its nearest-neighbour associator and covariance intersection are run on the same pictures.
"""

import argparse
import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from covey.speed.fusion import (
    BIAS_M,
    HEADWAY_M,
    WITH_BIAS,
    covey,
    heard_tracks,
    noisy,
    stone_soup,
    traffic,
)
from mot_tracker.nodes.fusion import Fusion, FusionParams
from uav_core.columns import Array
from uav_core.equipment import Navigation, ObjectKind
from uav_core.identity import Identity, track_id
from uav_core.messages import Tracks

VEHICLE = ObjectKind(size_m=4, speed_mps=12, course_time_s=60, spell_s=300, lifetime_s=600)
Method = Callable[[Array, Array], tuple[Array, Array]]  # sources and states, to groups and fused positions


def one_picture(method: Method, seed: int, aircraft: int, vehicles: int) -> tuple[float, ...]:
    truth, source, vehicle, mean = heard_tracks(np.random.default_rng(seed), aircraft, vehicles)
    began_s = time.process_time()
    group, places_m = method(source, mean)
    spent_s = time.process_time() - began_s
    perfect = len(set(zip(group, vehicle, strict=True))) == len(set(group)) == len(set(vehicle))
    error_m = np.sqrt(((places_m[group] - truth[vehicle, :2]) ** 2).sum(axis=1).mean())
    return 100.0 * perfect, len(places_m) - len(set(vehicle)), error_m, 1e3 * spent_s


def relay(seed: int, aircraft: int, spacing_m: float, seconds: int = 40) -> tuple[float, ...]:
    """Traffic passes under aircraft that each see 150 m of road. A track coasts on after it leaves a view."""
    rng, centres_m = np.random.default_rng(seed), spacing_m * np.arange(aircraft)
    truth = traffic(rng, round(4 * (centres_m[-1] + 1200) / HEADWAY_M)) - (600, 0, 0, 0)
    navigation = Navigation(gps_bias_m=BIAS_M)
    station = Fusion(FusionParams(identity=Identity(id=0), objects=VEHICLE, navigation=navigation))
    biases_m, P = rng.normal(0, BIAS_M, (aircraft, 2)), WITH_BIAS
    born_ns, seen_ns = np.zeros((2, aircraft, len(truth)), np.int64)
    fixes, names = np.zeros((aircraft, len(truth), 4)), np.zeros(len(truth), np.int64)
    spent_s, heard, changes, hand_overs = [], [], 0, 0
    for now_ns in range(10**9, (seconds + 1) * 10**9, 10**9):
        truth[:, :2] += truth[:, 2:]
        in_view, messages = abs(truth[:, 0] - centres_m[:, None]) < 75, []
        watched = in_view.any(axis=0)
        hand_overs += ((seen_ns == now_ns - 10**9) & (born_ns > 0) & ~in_view & watched).sum()
        born_ns[in_view & (born_ns == 0)], seen_ns[in_view] = now_ns, now_ns
        for i in range(aircraft):
            fixes[i, in_view[i]] = noisy(rng, truth[in_view[i]], biases_m[i])
            rows = np.flatnonzero((born_ns[i] > 0) & (seen_ns[i] > now_ns - 10**10))
            # The nanoseconds of a fix tell the score which vehicle it was of.
            ones, times = np.ones(len(rows)), (born_ns[i, rows], seen_ns[i, rows] - rows)
            beliefs = ones.astype(np.int64), ones, ones, fixes[i, rows], ones[:, None, None] * P
            messages.append(Tracks(now_ns, i + 1, 0, track_id(i + 1, 0, rows), *times, *beliefs))
        began_s = time.process_time()
        for message in messages:
            station.on_tracks(message, now_ns)
        station.tick(now_ns)
        spent_s.append(time.process_time() - began_s)
        heard.append(sum(len(message.id) for message in messages))
        picture = station.take_outbox()[0][1]
        early_ns, before, names = now_ns - picture.seen_ns, names, np.zeros_like(names)
        names[early_ns[early_ns < len(truth)]] = picture.id[early_ns < len(truth)]
        changes += ((before != names) & (before > 0) & watched).sum()
    return np.mean(heard), hand_overs, changes, 1e3 * np.median(spent_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=0)
    first = parser.parse_args().first_seed
    methods: dict[str, Method] = {"Covey": covey, "Covey, bias as noise": lambda *each: covey(*each, False)}
    if find_spec("stonesoup"):
        methods["Stone Soup"] = stone_soup
    print("| Aircraft | Vehicles | Method | Perfect pictures, % | Extra tracks | Error, m | CPU ms |")
    print("|---|---|---|---|---|---|---|")
    for aircraft, vehicles, seeds in ((3, 30, 100), (10, 100, 5)):
        for name, method in methods.items():
            one_picture(method, first, 2, 4)
            scores = np.mean(
                [one_picture(method, first + i, aircraft, vehicles) for i in range(seeds)], axis=0
            )
            print(f"| {aircraft} | {vehicles} | {name} |", " | ".join(f"{x:.3g}" for x in scores), "|")
    print("\n| Aircraft | Apart, m | Tracks heard | Hand-overs | Changes of id | CPU ms a second |")
    print("|---|---|---|---|---|---|")
    for aircraft, spacing_m in ((3, 100), (10, 100), (100, 100), (100, 2)):
        scores = relay(first, aircraft, spacing_m)
        print(f"| {aircraft} | {spacing_m} |", " | ".join(f"{x:.4g}" for x in scores), "|")


if __name__ == "__main__":
    main()

"""The quality of a joint choice of looks, against exhaustive search."""

import numpy as np

from covey.speed.pointing import choices
from sensor_mgmt.look_ahead import choose_jointly, plan_looks
from sensor_mgmt.objectives import CHANCES
from uav_geo.sight import SAMPLES


def against_exhaustive_search(cases: int) -> None:
    shares = []
    for seed in range(cases):
        cameras, stakes = choices(np.random.default_rng(seed), 15)()
        a, b, c = (1 - each.track_pd for each in cameras)
        chance = 1 - np.einsum("ins,jns,kns->nijk", a, b, c, optimize=True) / SAMPLES
        gains = sum(
            np.interp(each, CHANCES, curve) for each, curve in zip(chance, stakes.tracks, strict=True)
        )
        apart = tuple(plan_looks(each, stakes, 1)[0].look for each in cameras)
        shares.append(
            [gains[looks] / gains.max() for looks in (tuple(choose_jointly(cameras, stakes)), apart)]
        )
    for name, each in zip(("sharing intentions", "deciding apart"), 100 * np.transpose(shares), strict=True):
        print(f"Of the best joint gain in {cases} cases, {name}:", end=" ")
        print(f"mean {each.mean():.1f}%, least {each.min():.1f}%, {(each >= 95).mean():.0%} of cases at 95%")


if __name__ == "__main__":
    against_exhaustive_search(300)

"""`covey score`: tracks against the truth, as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from covey.commands.outputs import chosen, say
from uav_core.errors import InputError

if TYPE_CHECKING:
    from mot_tracker.track_files import Positions

FORMATS = ("csv", "mot", "kitti")
EXTRAS = ("hausdorff", "wasserstein", "nees", "kl", "mota", "idf1", "hota", "all")
Steps = Sequence[tuple["Positions", "Positions"]]


def score(
    truth: Annotated[Path, typer.Argument(help="True positions (time,id,x,y), or true boxes.")],
    tracks: Annotated[Path, typer.Argument(help="Tracks, in the same format.")],
    cutoff: Annotated[float, typer.Option(help="Metres beyond which a track does not match.")] = 10.0,
    also: Annotated[
        list[str] | None, typer.Option(help=f"More scores for csv, with commas: {', '.join(EXTRAS)}.")
    ] = None,
    format: Annotated[str, typer.Option(help="csv, or boxes in mot (MOTChallenge) or kitti text.")] = "csv",
    kind: Annotated[
        str | None, typer.Option("--class", help="KITTI class to score; by default the tracks' commonest.")
    ] = None,
) -> None:
    """Print scores as JSON: GOSPA, OSPA and switches for positions; MOTA, IDF1 and HOTA for boxes."""
    format = chosen("--format", format, FORMATS)
    extras = {chosen("--also", name, EXTRAS) for names in also or () for name in names.split(",")}
    if not 0 < cutoff <= 1e9:
        raise InputError(f"--cutoff {cutoff}: not a distance. Give metres, above 0 and up to 1e9.")
    if kind is not None and format != "kitti":
        raise InputError(f"--class {kind}: only KITTI is scored by class. Leave it out.")
    if format != "csv" and extras - {"mota", "idf1", "hota", "all"}:
        raise InputError("--also: boxes are scored by overlap, with MOTA, IDF1 and HOTA. Leave it out.")
    try:
        if format == "csv":
            result = _score_positions(truth, tracks, cutoff, extras)
        else:
            result = _score_boxes(truth, tracks, format, kind)
    except InputError:
        raise
    except ValueError as error:  # past a limit of size
        raise InputError(f"{truth} and {tracks}: {error}.") from None
    print(json.dumps({name: round(x, 6) if isinstance(x, float) else x for name, x in result.items()}))


def _score_positions(truth: Path, tracks: Path, cutoff: float, extras: set[str]) -> dict[str, Any]:
    from mot_tracker import metrics
    from mot_tracker.track_files import NO_POSITIONS, read_frames

    def wanted(*names: str) -> bool:
        return not extras.isdisjoint({*names, "all"})

    real, found = read_frames(truth), read_frames(tracks, wanted("nees", "kl"))
    _remark_on_times(truth, real, tracks, found)
    uncertain = all(frame.covariance is not None for frame in found.values())
    if wanted("nees", "kl") and not uncertain:
        lack = f"{tracks}: NEES and KL need columns var_x and var_y, which `covey track --full` writes."
        if "all" not in extras:
            raise InputError(lack)
        say(lack)
    steps = [(real.get(t, NO_POSITIONS), found.get(t, NO_POSITIONS)) for t in sorted({*real, *found})]
    frames = [((a.id, a.xy), (b.id, b.xy)) for a, b in steps]
    result = asdict(metrics.score_run(frames, cutoff))
    for distance in (metrics.hausdorff, metrics.wasserstein):
        if wanted(distance.__name__):
            result |= _mean_distance(distance, steps)
    if wanted("nees") and uncertain:
        result |= _mean_nees(steps, cutoff)
    if wanted("kl") and uncertain:
        result |= _mean_kullback_leibler(steps, cutoff)
    if wanted("mota", "idf1", "hota"):
        result |= asdict(metrics.score_identities(metrics.compare_points(a, b, cutoff) for a, b in frames))
    return result


def _mean_distance(distance: Callable[[Any, Any], float], steps: Steps) -> dict[str, Any]:
    """Where one set is empty the distance is infinite, so those times are counted apart."""
    values = [distance(a.xy, b.xy) for a, b in steps if len(a.id) and len(b.id)]
    return {distance.__name__: _mean(values), "one_sided_times": len(steps) - len(values)}


def _mean_nees(steps: Steps, cutoff: float) -> dict[str, Any]:
    from mot_tracker.metrics import match, nees
    from uav_core.ellipses import CHI2_95

    values = []
    for a, b in steps:
        assert b.covariance is not None
        i, j = match(a.xy, b.xy, cutoff)
        values += nees(b.xy[j] - a.xy[i], b.covariance[j]).tolist()
    inside = [value < CHI2_95 for value in values]
    return {"nees": _mean(values), "inside_95_ellipse": _mean(inside)}


def _mean_kullback_leibler(steps: Steps, cutoff: float) -> dict[str, Any]:
    """The area comes from the truth alone, so that two trackers meet the same one."""
    import numpy as np

    from mot_tracker.metrics import kullback_leibler

    everywhere = np.vstack([a.xy for a, _ in steps if len(a.id)] or [np.zeros((1, 2))])
    area_m2, values = float(np.prod(np.ptp(everywhere, axis=0) + 2 * cutoff)), []
    for a, b in steps:
        assert b.covariance is not None and b.existence is not None
        values.append(kullback_leibler(a.xy, b.xy, b.covariance, b.existence, area_m2))
    return {"kl": _mean(values)}


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def _score_boxes(truth: Path, tracks: Path, format: str, kind: str | None) -> dict[str, Any]:
    from mot_tracker.boxes.files import kitti_type, read_kitti, read_mot
    from mot_tracker.boxes.scoring import compare_kitti, compare_mot
    from mot_tracker.metrics import score_identities

    read = read_mot if format == "mot" else read_kitti
    real, found = read(truth, "truth"), read(tracks, "tracks")
    _remark_on_times(truth, real, tracks, found)
    if format == "mot":
        return asdict(score_identities(compare_mot(real, found)))
    kinds = Counter(name for boxes in found.values() for name in boxes.kind.tolist())
    name = kitti_type(kind) if kind else max(kinds, key=kinds.__getitem__, default="Car")
    if kind is None and len(kinds) > 1:
        say(f"{tracks} holds {', '.join(sorted(kinds))}. Scoring {name}; choose another with --class.")
    elif real and not any(name in boxes.kind for boxes in real.values()):
        say(f"{truth} has no {name}, so every track of that class counts as false.")
    return {"class": name} | asdict(score_identities(compare_kitti(real, found, name)))


def _remark_on_times(truth: Path, real: dict[Any, Any], tracks: Path, found: dict[Any, Any]) -> None:
    if not real:
        say(f"{truth} has no rows, so every track counts as false.")
    elif found and not real.keys() & found.keys():
        say(f"{truth} and {tracks} have no time in common, so nothing matches. Use one clock for both.")

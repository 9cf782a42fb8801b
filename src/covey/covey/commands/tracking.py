"""`covey track`: the aircraft's tracker, on a file."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.commands.outputs import check_outputs, chosen, say, with_progress, writing
from uav_core.errors import InputError

if TYPE_CHECKING:
    from covey.file_tracking.steps import Recording

FORMATS = ("csv", "mot", "kitti", "frames")
_REMARKS = {
    "dropped_detections": "Left out {:,} detections that were too crowded to tell apart.",
    "dropped_tracks": "Dropped {:,} of the least likely tracks, over the limit on tracks.",
    "detections_outside_region": (
        "{:,} detections lie well outside the region, where tracks end. Widen the region to follow them."
    ),
}


def track(
    file: Annotated[Path, typer.Argument(help="Detections, such as time,sensor,x,y in seconds and metres.")],
    out: Annotated[Path, typer.Option(help="Where to write the tracks: time,id,x,y, or boxes like FILE's.")],
    model: Annotated[
        Path | None, typer.Option(help="YAML file of sensors and motion. Without it, one is chosen for FILE.")
    ] = None,
    method: Annotated[
        str, typer.Option(help="pmb, gnn, pdaf, jpda, mht, pmbm, phd, cphd or particle.")
    ] = "pmb",
    format: Annotated[
        str, typer.Option(help="csv; boxes in mot or kitti text; or frames of raw intensities.")
    ] = "csv",
    stats: Annotated[Path | None, typer.Option(help="Where to write timing and counts, as JSON.")] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add velocity, covariance, existence, modes and class.")
    ] = False,
    view: Annotated[
        Path | None, typer.Option(help="Where to write an HTML page with a frame slider.")
    ] = None,
    compare: Annotated[str | None, typer.Option(help="A second method, to show beside it in --view.")] = None,
) -> None:
    """Track the objects in a file of detections."""
    from covey.file_tracking.steps import Tally
    from covey.file_tracking.view import View
    from mot_tracker import METHODS

    format, methods = chosen("--format", format, FORMATS), [chosen("--method", method, METHODS)]
    methods += [] if compare is None else [chosen("--compare", compare, METHODS)]
    if compare and not view:
        raise InputError(f"--compare {compare}: the second method is only shown. Add --view PAGE.html.")
    if full and format in ("mot", "kitti"):
        raise InputError(f"--full: {format} text has fixed columns. Leave it out.")
    if format == "frames":
        if methods not in (["pmb"], ["particle"]):
            raise InputError(
                "--format frames: these are tracked by particles. Leave out --method and --compare."
            )
        methods = ["particle"]
    check_outputs(
        {"the detections": file, "--model": model}, {"--out": out, "--stats": stats, "--view": view}
    )
    recording, tallies, ids = _open(file, model, format, full), [Tally() for _ in methods], set()
    page = View(file.name, methods, recording.in_image)
    runs = zip(*map(recording.steps, methods, tallies), strict=True)
    with tempfile.TemporaryFile("w+") as rows:  # a run that fails leaves an earlier result as it was
        rows.write(recording.header)
        for steps in with_progress(runs, "Tracking", recording.length):
            rows.write(steps[0].text)
            ids.update(steps[0].ids.tolist())
            if view:
                page.add(steps)
        rows.seek(0)
        with writing(out) as stream:
            shutil.copyfileobj(rows, stream)
    tally = tallies[0]
    if view:
        with writing(view) as stream:
            stream.write(page.page())
    if stats:
        figures = {"ms_per_scan": round(1e3 * tally.cpu_s / max(tally.scans, 1), 4), "scans": tally.scans}
        figures |= {"detections": tally.detections, "tracks": len(ids)} | tally.left_out
        with writing(stats) as stream:
            print(json.dumps(figures), file=stream)
    say(f"Wrote {out}{f' and {view}' if view else ''}: {len(ids):,} tracks from {tally.scans:,} scans.")
    for name, count in tally.left_out.items():
        if count:
            say(_REMARKS[name].format(count))


def _open(file: Path, model: Path | None, format: str, full: bool) -> "Recording":
    if format == "csv":
        from covey.file_tracking.points import Points

        return Points(file, model, full)
    if format == "frames":
        from covey.file_tracking.intensities import Intensities

        return Intensities(file, model, full)
    from covey.file_tracking.boxes import BoxFile

    return BoxFile(file, model, format == "kitti")

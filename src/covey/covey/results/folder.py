"""The folder that a run writes to."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from covey.scenario.loading import Plan
from uav_core.errors import InputError

FILES = (
    "flight.mcap", "report.html", "summary.json", "finds.geojson",
    "aircraft.csv", "truth.csv", "tracks.csv", "params.yaml",
    "search.geojson", "traffic.csv", "counts.csv", "events.csv", "verdicts.json",
)  # fmt: skip


def run_folder(plan: Plan, out: Path | None) -> Path:
    """Make `out` ready, or else a new folder under runs/, so that no earlier run is overwritten."""
    if out is None:
        names = (Path("runs", f"{plan.name}-{number}") for number in count(1))
        out = next(name for name in names if not name.exists())
    if clashes := [
        path for path in plan.input_files if path.resolve() in {(out / f).resolve() for f in FILES}
    ]:
        raise InputError(f"--out {out}: the run would overwrite its own input, {clashes[0]}. Choose another.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
        (out / "verdicts.json").unlink(missing_ok=True)  # they are of the run that this one replaces
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}. Choose a folder that you can write to.") from None
    return out

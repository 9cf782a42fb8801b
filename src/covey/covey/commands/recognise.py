"""`covey recognise`: the kind and orientation of the object in each radar chip."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covey.commands.outputs import as_text, check_outputs, say, writing

if TYPE_CHECKING:
    from uav_core.columns import Array


def recognise(
    train: Annotated[Path, typer.Option(help="An .npz with image and label, and perhaps azimuth_deg.")],
    test: Annotated[Path, typer.Option(help="An .npz with image. With label too, the result is scored.")],
    out: Annotated[Path, typer.Option(help="Where to write index,label.")],
    azimuths: Annotated[Path | None, typer.Option(help="Where to write index,azimuth_deg.")] = None,
) -> None:
    """Classify radar chips, after learning from others."""
    import numpy as np

    from uav_core.errors import InputError
    from uav_core.frames import wrap
    from uav_perception.files.chips import read_chips
    from uav_perception.recognition import radar

    check_outputs({"--train": train, "--test": test}, {"--out": out, "--azimuths": azimuths})
    known, unknown = read_chips(train, for_training=True), read_chips(test, for_training=False)
    assert known.label is not None
    if azimuths and np.isnan(known.azimuth_rad).all():
        raise InputError(f"--azimuths: {train} has no azimuth_deg to learn from. Leave the option out.")
    windows = radar.learn(
        known.image, known.label, known.azimuth_rad, radar.usable_side(known.image, unknown.image)
    )
    labels, angles_rad = radar.recognise(windows, unknown.image)
    _write(out, "label", [as_text(each) if isinstance(each, str) else each for each in labels.tolist()])
    if azimuths:
        _write(
            azimuths,
            "azimuth_deg",
            ["" if np.isnan(a) else round(a, 1) for a in np.degrees(angles_rad).tolist()],
        )
    say(f"Wrote {out}: {len(labels):,} chips.")
    if unknown.label is not None and known.names is not None and unknown.names is not None:
        name_of = dict(zip(known.label.tolist(), known.names.tolist(), strict=True))
        _show_confusion(unknown.names, np.array([name_of[each] for each in labels.tolist()]))
    elif unknown.label is not None:
        _show_confusion(unknown.label.astype(str), labels.astype(str))
    if len(errors_rad := (off := np.abs(wrap(angles_rad - unknown.azimuth_rad)))[np.isfinite(off)]):
        print(f"Mean error in azimuth: {np.degrees(errors_rad.mean()):.1f}°.")


def _write(path: Path, column: str, values: list[object]) -> None:
    with writing(path) as stream:
        csv.writer(stream, lineterminator="\n").writerows([("index", column), *enumerate(values)])


def _show_confusion(truths: "Array", answers: "Array") -> None:
    import numpy as np

    names, rows = np.unique([truths, answers], return_inverse=True)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple(rows.reshape(2, -1)), 1)
    shown = [ascii(name)[1:-1][:10] for name in names.tolist()]
    width = 1 + max(len(str(counts.max())), *map(len, shown))
    print("Rows are the truth, and columns the answer.")
    for heading, cells in zip(["", *shown], [shown, *counts.tolist()], strict=True):
        print(f"{heading:<{width}}", *(f"{cell:>{width}}" for cell in cells), sep="")
    print(f"Right: {counts.trace():,} of {len(truths):,}, or {counts.trace() / len(truths):.2%}.")

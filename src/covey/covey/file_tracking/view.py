"""One self-contained page with a frame slider, and a panel for each method."""

from collections.abc import Sequence
from pathlib import Path

from covey.file_tracking.steps import Step
from covey.results.pages import fill_page
from mot_tracker.arrays import Floats

MAX_MARKS, MAX_FRAMES = 400_000, 5000  # beyond these, frames are skipped evenly


class View:
    def __init__(self, title: str, methods: Sequence[str], in_image: bool) -> None:
        self._title, self._about = title, {"methods": list(methods), "inImage": in_image}
        self._frames: list[Sequence[Step]] = []
        self._given, self._stride, self._marks = 0, 1, 0

    def add(self, steps: Sequence[Step]) -> None:
        """One time's step of each method."""
        if self._given % self._stride == 0:
            self._frames.append([step._replace(text="") for step in steps])
            self._marks += _marks(steps)
        self._given += 1
        if len(self._frames) > 2 and (self._marks > MAX_MARKS or len(self._frames) > MAX_FRAMES):
            self._frames, self._stride = self._frames[::2], 2 * self._stride
            self._marks = sum(map(_marks, self._frames))

    def page(self) -> str:
        frames = [
            {
                "time": steps[0].time,
                "detections": _rounded(steps[0].detections),
                "ids": [step.ids.tolist() for step in steps],
                "tracks": [_rounded(step.tracks) for step in steps],
            }
            for steps in self._frames
        ]
        data = self._about | {"stride": self._stride, "frames": frames}
        return fill_page(Path(__file__).parent / "page" / "view.html", ["view.js"], self._title, data)


def _marks(steps: Sequence[Step]) -> int:
    return len(steps[0].detections) + sum(len(step.ids) for step in steps)


def _rounded(marks: Floats) -> list[list[float]]:
    """Short, whatever the unit: positions keep three decimals, and sizes four digits."""
    return [[round(x, 3), round(y, 3), *(float(f"{v:.4g}") for v in rest)] for x, y, *rest in marks.tolist()]

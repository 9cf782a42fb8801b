"""Track-before-detect: objects too faint for any threshold, followed in the intensities themselves.

Each track is a cloud of particles, weighed by the matched filter's response where each one lies, so
evidence adds up along every path that an object could take. The surest track goes first and its signal
is then subtracted, so that no two tracks live off one object and crossing objects add up as they should.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from mot_tracker import detections, lifecycle
from mot_tracker import gaussian as gauss
from mot_tracker.arrays import Floats, Ints
from mot_tracker.lifecycle import MAX_EXISTENCE
from mot_tracker.motion import Mode, Motion
from mot_tracker.particles import clouds
from mot_tracker.particles.clouds import Clouds, X, Y
from mot_tracker.tracks import Tracks
from uav_core.config import Settings
from uav_core.kernels import inlined, kernel

MAX_PIXELS = 4096 * 4096
MAX_BIRTHS = 300  # per frame, at the strongest peaks
_BACKGROUND_SIGMAS = 12.0  # of the spot: anything wider is background
_LEAST_PEAK = 1.5  # in deviations of the matched filter's noise
_MOST_LOG_RATIO = 40.0
_MISFIT = 0.2  # of a track's strength: what its subtraction may leave behind
_STRENGTH_MEMORY = 8  # frames
_BLUR = 0.02  # of a cloud's predicted covariance, kept so that a bright object does not collapse it


class FrameModel(Settings):
    """Lengths are in pixels and times in frames."""

    snr: float = Field(default=1.5, gt=0, le=1e3)  # the faintest object's peak, over one pixel's noise
    spot_sigma: float = Field(default=1.0, ge=0.5, le=50)  # an object is a Gaussian spot
    max_speed: float = Field(default=1.5, ge=0, le=100)
    motion_noise: float = Field(default=0.003, ge=0, le=1e3)
    lifetime: float = Field(default=200.0, ge=1, le=1e9)
    births_per_megapixel: float = Field(default=3.0, gt=0, le=1e4)  # in each frame
    dark: bool = False  # objects are darker than their background


class FrameTracker:
    """Call `update` with each frame (rows, columns). The centre of its first pixel is at (0, 0)."""

    def __init__(self, model: FrameModel) -> None:
        self.model, self._rng = model, np.random.default_rng(0)
        self._motion = Motion((Mode(model.motion_noise),), 1.0, 0.5 * model.max_speed, model.lifetime)
        # In deviations of the matched filter's noise.
        self._least_strength = model.snr * math.sqrt(math.pi) * model.spot_sigma
        self._clouds, self._records, self._strength = clouds.no_clouds(), lifecycle.no_records(), np.empty(0)
        self._time, self._shape, self._next_id = -math.inf, (0, 0), 0

    def update(self, time: float, frame: ArrayLike) -> Tracks:
        """A bad frame, or an earlier one, raises ValueError and changes nothing."""
        model, modes, image = self.model, self._motion.table(), self._checked(time, frame)
        response, (height, width) = _matched(-image if model.dark else image, model.spot_sigma), image.shape
        (start, weight, particles), (counts, values) = self._clouds, self._records
        if len(weight):
            dt, region = time - self._time, np.array([-0.5, width - 0.5, -0.5, height - 0.5])
            particles = clouds.move(particles, modes, 1.0, dt, self._rng)
            weight = clouds.survivors(weight, particles, math.exp(-dt / model.lifetime), region)
        updated, strength = (start, weight, particles), self._strength
        before, _, spread, _ = clouds.moments(updated, 1)
        shape = model.spot_sigma, self._least_strength
        existence = _weigh(
            updated, np.argsort(-before), before, counts[lifecycle.HITS], strength, response, *shape
        )
        _, mean, covariance, _ = clouds.moments(updated, 1)
        covariance += _BLUR * spread
        _end_doubles(existence, clouds.as_gaussians(mean, covariance), strength, model.spot_sigma)
        kept = (existence >= values[lifecycle.LEAST_EXISTENCE]).nonzero()[0]
        table, peak = self._peaks(response)
        born, newborn = lifecycle.weigh_births(table, np.ones(len(table)))
        new_mean, new_covariance = np.zeros((len(born), 4)), np.zeros((len(born), 4, 4))
        new_mean[:, :2] = table[born, :2]
        new_covariance[:, (0, 1), (0, 1)] = table[born, detections.XX, None]
        new_covariance[:, (2, 3), (2, 3)] = self._motion.birth_speed_sigma_mps**2
        origin, peak_of = np.append(kept, np.full(len(born), -1)), np.append(np.full(len(kept), -1), born)
        self._records = lifecycle.carry_records(
            self._records, origin, peak_of, (existence > 0.5)[kept], table, self._next_id, float(time)
        )
        births, count = (newborn, new_mean, new_covariance), clouds.particles_each(len(origin))
        self._clouds = clouds.regrow(
            updated, kept, existence[kept], (mean, covariance), births, modes, count, self._rng
        )
        # A peak that barely stands out has been lifted by noise, so it is taken for the faintest object.
        self._strength = np.append(strength[kept], np.maximum(peak[born] - 2.0, self._least_strength))
        self._time, self._shape, self._next_id = time, (height, width), self._next_id + len(table)
        return Tracks.of(
            self._records,
            np.append(existence[kept], newborn),
            np.vstack([mean[kept, :4], new_mean]),
            np.vstack([covariance[kept], new_covariance]),
            np.ones((len(origin), 1)),
            np.zeros((len(origin), 2)),
            np.empty((len(origin), 0)),
        )

    def _checked(self, time: float, frame: ArrayLike) -> Floats:
        image = np.asarray(frame, np.float32)
        if not self._time < time < math.inf:
            raise ValueError(f"frame {time} does not come after frame {self._time}")
        if image.ndim != 2 or min(image.shape) < 8 or image.size > MAX_PIXELS:
            raise ValueError(f"its shape is {image.shape}, not rows and columns from 8 by 8 to 4096 by 4096")
        if self._shape not in (image.shape, (0, 0)):
            raise ValueError(f"its shape is {image.shape}, but that of the frames before is {self._shape}")
        if not np.isfinite(image).all():
            raise ValueError("some of its pixels are not numbers")
        return np.asarray(image)

    def _peaks(self, response: Floats) -> tuple[Floats, Floats]:
        """What no track explains, as a table of detections whose odds are those of a new object."""
        model, strength = self.model, self._least_strength
        x, y, peak = _local_maxima(response)
        best = np.argsort(-peak)[:MAX_BIRTHS]
        peak = peak[best]
        variance = 2.0 * model.spot_sigma**2 / (strength * peak)
        density = 1e-6 * model.births_per_megapixel * (1.0 if self._next_id else 10.0)
        log_ratio = np.minimum(strength * peak - strength**2 / 2.0, _MOST_LOG_RATIO)
        odds = density * math.tau * variance * np.exp(log_ratio)
        ones, points = np.ones(1), np.column_stack([x[best], y[best]])
        return detections.tabulate(points, variance[:, None, None] * np.eye(2), ones, ones, odds)[0], peak


def _matched(image: Floats, sigma: float) -> Floats:
    """The matched filter's response, less the background, in deviations of its own noise."""
    import cv2

    half = min(round(_BACKGROUND_SIGMAS * sigma), min(image.shape) // 4)
    box, inner = (2 * half + 1, 2 * half + 1), (slice(half, -half),) * 2
    # The background is carried on past the border in a straight line, or a slope would stand out there.
    background = np.pad(cv2.blur(image, box)[inner], 2 * half, "reflect", reflect_type="odd")
    image = image - cv2.blur(background, box)[inner]
    # Reflecting the border would double the noise there.
    response = cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT).astype(np.float64)
    sample = response.ravel()[:: response.size // 20_000 * 2 + 1]
    noise = max(1.4826 * np.median(np.abs(sample)), 1e-2 * np.abs(response).max(), 1e-30)
    return np.asarray(response / noise)


@inlined
def _at(response: Floats, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), response.shape[1] - 1.001), min(max(y, 0.0), response.shape[0] - 1.001)
    column, row = int(x), int(y)
    top = response[row, column] + (x - column) * (response[row, column + 1] - response[row, column])
    low = response[row + 1, column] + (x - column) * (
        response[row + 1, column + 1] - response[row + 1, column]
    )
    return top + (y - row) * (low - top)


@kernel
def _weigh(
    tracks: Clouds,
    order: Ints,
    before: Floats,
    hits: Ints,
    strength: Floats,
    response: Floats,
    sigma: float,
    least_strength: float,
) -> Floats:
    """Each track's new existence. Updates the weights and the strengths, and leaves the residual response."""
    variance = np.ones_like(response)
    (start, weight, particles), existence, reach = tracks, np.empty(len(order)), math.ceil(7.0 * sigma)
    for i in order:
        own = slice(start[i], start[i + 1])
        seen = np.array([_at(response, particles[c, X], particles[c, Y]) for c in range(own.start, own.stop)])
        best, likeliest = seen.max(), own.start + seen.argmax()
        noise = _at(variance, particles[likeliest, X], particles[likeliest, Y])
        weight[own] *= np.exp(least_strength * (seen - best) / noise)
        total = weight[own].sum()
        # An object may be stronger than the faintest, but one that was bright cannot hide in the noise.
        assumed = max(least_strength, strength[i] / 2.0)
        odds = total * math.exp(min((assumed * best - assumed**2 / 2.0) / noise, _MOST_LOG_RATIO))
        existence[i] = r = min(odds / (odds + 1.0 - before[i]), MAX_EXISTENCE)
        if not r > 0.01:
            continue
        x = (weight[own] * particles[own, X]).sum() / total
        y = (weight[own] * particles[own, Y]).sum() / total
        gain = r / min(hits[i] + 1, _STRENGTH_MEMORY)
        strength[i] = max(strength[i] + gain * (_at(response, x, y) - strength[i]), least_strength)
        for row in range(max(int(y) - reach, 0), min(int(y) + reach + 2, response.shape[0])):
            for column in range(max(int(x) - reach, 0), min(int(x) + reach + 2, response.shape[1])):
                overlap = math.exp(-((column - x) ** 2 + (row - y) ** 2) / (4.0 * sigma**2))
                response[row, column] -= r * strength[i] * overlap
                variance[row, column] += (_MISFIT * r * strength[i]) ** 2 * overlap
    response /= np.sqrt(variance)
    return existence


@kernel
def _end_doubles(existence: Floats, rows: Floats, strength: Floats, sigma: float) -> None:
    """Two tracks with one place and one velocity have shared a bright object out. The older takes it all."""
    for old in range(len(rows)):
        for young in range(old + 1, len(rows) if existence[old] > 0.9 else 0):
            a, b = gauss.load(rows, old), gauss.load(rows, young)
            offset = gauss.shift(a.position, -1.0, b.position)
            if gauss.dot(offset, offset) < sigma**2 and gauss.separation2(a, b)[1] < 9.0:
                strength[old] += existence[young] * strength[young]
                existence[young] = 0.0


@kernel
def _local_maxima(response: Floats) -> tuple[Floats, Floats, Floats]:
    """Their places, from a parabola on each axis, and their heights."""
    found, count = np.empty((3, response.size // 4 + 1)), 0
    for row in range(1, response.shape[0] - 1):
        for column in range(1, response.shape[1] - 1):
            top = response[row, column]
            if top < _LEAST_PEAK:
                continue
            left, right = response[row, column - 1], response[row, column + 1]
            above, below = response[row - 1, column], response[row + 1, column]
            earlier = max(left, above, response[row - 1, column - 1], response[row - 1, column + 1])
            if top > earlier and top >= max(
                right, below, response[row + 1, column - 1], response[row + 1, column + 1]
            ):
                found[0, count] = column + (right - left) / (4.0 * top - 2.0 * (left + right))
                found[1, count] = row + (below - above) / (4.0 * top - 2.0 * (above + below))
                found[2, count], count = top, count + 1
    return found[0, :count], found[1, :count], found[2, :count]

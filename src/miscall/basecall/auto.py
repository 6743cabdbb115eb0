"""The default method: undo the chemistry, then decode each cluster's whole sequence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from miscall.basecall import quality
from miscall.basecall.caller import Bases, Calls, stored_array
from miscall.basecall.decoder import Noise, rough_noise
from miscall.intensity.chemistry import Chemistry, measured, thinned
from miscall.intensity.fitting import adapt, overconfidence, refine
from miscall.intensity.phasing import Rates, Signal, one_hot

# The first fit follows the brightest channel, which heavy phasing misleads. So it is refitted to
# decoded bases, of this many clusters and then of all; a third time gains little.
_ROUGH_CLUSTERS = 1500
_FEWEST_FOR_NOISE = 100  # clusters; with fewer, a tile's own noise is worse than the model's


@dataclass(frozen=True)
class AutoCaller:
    """It learns from the clusters' own calls and never sees a label."""

    chemistry: Chemistry
    noise: Noise

    @classmethod
    def train(cls, signal: Signal, chemistry: Chemistry) -> Self:
        """Improve on a first fit of the chemistry."""
        some = thinned(signal, _ROUGH_CLUSTERS)
        noise = rough_noise(chemistry.correct(some))
        for sample in (some, signal):
            noise, decoded = noise.refit(chemistry.correct(sample))
            chemistry = refine(chemistry, sample, decoded.bases.T, rates=sample is some)
        return cls(chemistry, noise.refit(chemistry.correct(signal))[0])

    def for_tile(self, sample: Signal) -> Self:
        if sample.shape[2] == 0:
            return self
        bases = self.noise.decode(self.chemistry.correct(sample)).bases
        chemistry = adapt(self.chemistry, sample, bases.T)
        corrected = chemistry.correct(sample)
        noise = self.noise.with_level_of(corrected)
        if sample.shape[2] >= _FEWEST_FOR_NOISE:
            own = noise.refit(corrected)[0]
            noise = noise if noise.fits(own) else own.refit(corrected)[0]
        return replace(self, chemistry=chemistry, noise=noise)

    def call(self, signal: Signal) -> Calls:
        decoded = self.noise.decode(self.chemistry.correct(signal))
        return Calls(decoded.bases, quality.to_scores(decoded.margins))

    def estimate_qualities(self, sample: Signal) -> quality.Table:
        """Qualities with no truth: plant other bases under each cluster's own noise, and call them.

        A call's own base is never planted, since its noise is known to favour that base.
        """
        corrected = self.chemistry.correct(sample)
        residuals = np.empty((sample.shape[2], len(sample), 4), np.float32)
        called = self.noise.decode(corrected, residuals)
        shifts = np.random.default_rng(0).integers(1, 4, called.bases.shape, np.uint8)
        planted = (called.bases + shifts) % 4
        change = called.brightness * (one_hot(planted.T) - one_hot(called.bases.T))
        found, seen = self.noise.decode(corrected + change), measured(sample).T
        scores, wrong = quality.to_scores(found.margins), found.bases != planted
        caution = _drift(residuals, called.bases) * overconfidence(len(planted))
        return quality.planted_table(scores[seen], wrong[seen], caution)

    @classmethod
    def from_stored(cls, stored: dict[str, Any], cycles: int) -> Self:
        noise = stored["noise"]
        carry, covariance = (stored_array(noise[k], cycles, 4, 4) for k in ("carry", "covariance"))
        # Older models have only the noise that links neighbouring cycles.
        far_carry = noise.get("far_carry", np.dstack([0 * carry, carry]))
        far_carry = stored_array(far_carry, cycles, 4, 8)
        far_covariance = stored_array(noise.get("far_covariance", covariance), cycles, 4, 4)
        floor, growth = stored_array([noise["floor"], noise["growth"]], 2).tolist()
        least = min(floor, growth, np.linalg.eigvalsh([covariance, far_covariance]).min())
        if least < 1e-60 or carry[0].any() or far_carry[0].any() or far_carry[1:2, :, :4].any():
            raise ValueError("the noise is impossible")
        offsets = stored_array(noise["offset_covariance"], 4, 4)
        model = Noise(carry, covariance, offsets, floor, growth, far_carry, far_covariance)
        return cls(stored_chemistry(stored["chemistry"], cycles), model)


def _drift(residuals: Signal, bases: Bases) -> float:
    """How far brightness wanders between a read's halves, against what chance gives; at least 1.

    Real clusters drift as neighbours bleed in and the focus shifts. The model leaves that out, so
    on real tiles its log odds are too high by about this factor.
    """
    half = bases.shape[1] // 2
    if half < 4:
        return 1.0
    scale = np.sqrt((residuals**2).mean(axis=(0, 2))) + 1e-9
    own = np.take_along_axis(residuals, bases[:, :, None], axis=2)[:, :, 0] / scale
    shift = own[:, :half].mean(axis=1) - own[:, half:].mean(axis=1)
    return float(np.sqrt(max(np.mean(shift**2 * half / 2 / (own.var(axis=1) + 1e-9)), 1)))


def stored_chemistry(stored: dict[str, Any], cycles: int) -> Chemistry:
    if not all(abs(rate) <= 0.2 for rate in stored["rates"].values()):
        raise ValueError("a rate is impossible")
    return Chemistry(
        stored_array(stored["dyes"], cycles, 4, 4),
        stored_array(stored["background"], cycles, 4),
        Rates(**stored["rates"]),
    )

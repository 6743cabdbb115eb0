"""The default method: undo the chemistry, then decode each cluster's whole sequence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from miscall.basecall import quality
from miscall.basecall.caller import Calls, stored_array
from miscall.basecall.decoder import Noise, rough_noise
from miscall.intensity.chemistry import Chemistry, measured
from miscall.intensity.fitting import adapt, fit_chemistry, refine
from miscall.intensity.phasing import Rates, Signal, one_hot

# The first fit follows the brightest channel, which heavy phasing misleads; a third gains little.
_REFITS = 2


@dataclass(frozen=True)
class AutoCaller:
    """It learns from the clusters' own calls and never sees a label."""

    chemistry: Chemistry
    noise: Noise

    @classmethod
    def train(cls, signal: Signal) -> Self:
        chemistry = fit_chemistry(signal)
        corrected = chemistry.correct(signal)
        noise = rough_noise(corrected)
        for _ in range(_REFITS):
            noise, decoded = noise.refit(corrected)
            chemistry = refine(chemistry, signal, decoded.bases.T)
            corrected = chemistry.correct(signal)
        return cls(chemistry, noise.refit(corrected)[0])

    def for_tile(self, sample: Signal) -> Self:
        if sample.shape[2] == 0:
            return self
        bases = self.noise.decode(self.chemistry.correct(sample)).bases
        chemistry = adapt(self.chemistry, sample, bases.T)
        noise = self.noise.with_level_of(chemistry.correct(sample))
        return replace(self, chemistry=chemistry, noise=noise)

    def call(self, signal: Signal) -> Calls:
        decoded = self.noise.decode(self.chemistry.correct(signal))
        return Calls(decoded.bases, quality.to_scores(decoded.margins))

    def estimate_qualities(self, sample: Signal) -> quality.Table:
        """Qualities with no truth: plant other bases under each cluster's own noise, and call them.

        A call's own base is never planted, since its noise is known to favour that base.
        """
        corrected = self.chemistry.correct(sample)
        called = self.noise.decode(corrected)
        shifts = np.random.default_rng(0).integers(1, 4, called.bases.shape, np.uint8)
        planted = (called.bases + shifts) % 4
        change = called.brightness * (one_hot(planted.T) - one_hot(called.bases.T))
        found, seen = self.noise.decode(corrected + change), measured(sample).T
        scores, wrong = quality.to_scores(found.margins), found.bases != planted
        return quality.planted_table(scores[seen], wrong[seen])

    @classmethod
    def from_stored(cls, stored: dict[str, Any], cycles: int) -> Self:
        noise = stored["noise"]
        carry, covariance = (stored_array(noise[k], cycles, 4, 4) for k in ("carry", "covariance"))
        floor, growth = stored_array([noise["floor"], noise["growth"]], 2).tolist()
        if min(floor, growth, np.linalg.eigvalsh(covariance).min()) < 1e-60 or carry[0].any():
            raise ValueError("the noise is impossible")
        offsets = stored_array(noise["offset_covariance"], 4, 4)
        return cls(
            stored_chemistry(stored["chemistry"], cycles),
            Noise(carry, covariance, offsets, floor, growth),
        )


def stored_chemistry(stored: dict[str, Any], cycles: int) -> Chemistry:
    if not all(abs(rate) <= 0.2 for rate in stored["rates"].values()):
        raise ValueError("a rate is impossible")
    return Chemistry(
        stored_array(stored["dyes"], cycles, 4, 4),
        stored_array(stored["background"], cycles, 4),
        Rates(**stored["rates"]),
    )

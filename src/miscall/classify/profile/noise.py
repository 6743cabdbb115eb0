"""How many molecules show an allele that nobody carries, and how many show a variant.

Both are mixtures of negative binomials. Their weights are fitted together over all alleles of the
sampled sites, so the sample's variants get components of their own and don't pass for noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from miscall.pileup.terms import Floats

# Noise: sites err at these multiples of the rate of their kind.
_MULTIPLES = np.array([0.3, 1, 3, 9])
_HIGHEST_NOISE = (
    0.005,
    0.1,
)  # the multiples stop at the first; or at twice the rate, up to the second
# Everything else shows at one of these fractions.
_FRACTIONS = np.array([0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.28, 0.5, 0.95])
_SHAPES = np.array([4, 4, 4, 4, 8, 8, 8, 8, 8, 8, 8, 8, 30, 100])  # neighbours just overlap
_NOISE = len(_MULTIPLES)
# Hot spots of PCR error reach 0.5%, and can't be told from variants. Nor can a fraction that
# gives so few molecules. Such components count as noise, which keeps the FDR on the safe side.
_LEAST_FRACTION, _LEAST_MOLECULES = 0.01, 2.5
_GERMLINE = 0.25
_BEYOND_NOISE = 0.08  # at low depth, noise passes for such a fraction only with a few molecules
# An error in the first cycles of a PCR with few templates reaches 1% to 4%, if seldom.
_SURE = np.array([*[1] * 6, 0.75, 0.9, 0.97, *[1] * 5])

# A human genome with a few minor alleles. It weighs as much as so many observed alleles.
_USUAL = np.array([0.45, 0.42, 0.11, 0.02, 4e-4, 1e-4, *[3e-5] * 6, 3e-4, 2e-4])
_USUAL_WEIGHT = 20_000
_ROUNDS = 60
# A listed allele, before its reads are seen: half are germline, and the others have any fraction.
_ANY_VARIANT = np.array([0, *[1 / 14] * 7, 0.35, 0.15])
HETEROZYGOUS = (_FRACTIONS == 0.5).astype(float)


@dataclass(frozen=True)
class Noise:
    weights: Floats

    @classmethod
    def fit(cls, shown: Floats, depth: Floats, expected: Floats, alleles: Floats) -> Self:
        """Each row stands for so many `alleles`."""
        cells = np.rint(np.column_stack((3 * np.sqrt(shown), *2 * np.log([depth, expected]))))
        _, cell = np.unique((cells + 100) @ [1e6, 1e3, 1], return_inverse=True)
        sizes = np.bincount(cell, alleles)
        means = (np.bincount(cell, alleles * column) / sizes for column in (shown, depth, expected))
        logs = _log_components(*means)
        chances, weights = np.exp(logs - logs.max(axis=1, keepdims=True)), _USUAL
        for _ in range(_ROUNDS):
            counts = weights * (sizes / (chances @ weights) @ chances) + _USUAL_WEIGHT * _USUAL
            weights = counts / counts.sum()
        return cls(weights)

    def log_odds(
        self, shown: Floats, depth: Floats, expected: Floats, polymorphism: Floats | float = 1
    ) -> Floats:
        """For noise against a variant, given how common each is in this sample.

        Germline variants are taken to be `polymorphism` times as common here.
        """
        logs = _log_components(shown, depth, expected)
        fractions = np.r_[np.zeros(_NOISE), _FRACTIONS]
        is_variant = (fractions >= _GERMLINE) | (
            (fractions >= _LEAST_FRACTION) & (fractions * depth[:, None] >= _LEAST_MOLECULES)
        )
        is_variant |= (fractions >= _BEYOND_NOISE) & (shown[:, None] > _LEAST_MOLECULES + 1)
        # Rarer variants are taken to be as common as the rarest that can be counted.
        lowest = self.weights[is_variant.argmax(axis=1), None] * (fractions >= _LEAST_FRACTION / 2)
        variant = np.where(is_variant, self.weights * _SURE, np.minimum(lowest, self.weights / 4))
        boost = np.where(fractions >= _GERMLINE, np.reshape(polymorphism, (-1, 1)), 1)
        return _log_mix(logs, self.weights - variant) - _log_mix(logs, variant * boost)

    def log_bayes_factor(
        self, shown: Floats, depth: Floats, expected: Floats, variant: Floats = _ANY_VARIANT
    ) -> Floats:
        """For the rate of this kind of site against a variant, by default of any fraction."""
        logs, weights = _log_components(shown, depth, expected), self.weights[:_NOISE]
        noise = _log_mix(logs[:, :_NOISE], weights / weights.sum())
        return noise - _log_mix(logs[:, _NOISE:], variant)


# For a count whose expectation already allows for the site: it has no hot spots.
PLAIN_NOISE = Noise(np.r_[0.3, 0.6, 0.1, np.zeros(len(_FRACTIONS) + 1)])


def _log_components(shown: Floats, depth: Floats, expected: Floats) -> Floats:
    """Without the term that all components share."""
    shown, depth, expected = shown[:, None], depth[:, None], expected[:, None] + 1e-9
    highest = np.clip(2 * expected, _HIGHEST_NOISE[0] * depth, _HIGHEST_NOISE[1] * depth)
    noise = np.minimum(expected * _MULTIPLES, highest + 1e-9)
    means = np.hstack(
        (noise, np.maximum(np.minimum(expected, 0.02 * depth) + depth * _FRACTIONS, 1e-9))
    )
    shapes, shape = np.unique(_SHAPES, return_inverse=True)
    ways = (_log_gamma(shown + shapes) - _log_gamma(shapes))[:, shape]
    logs: Floats = ways + shown * np.log(means / (means + _SHAPES))
    logs -= _SHAPES * np.log1p(means / _SHAPES)
    return logs


def _log_gamma(values: Floats) -> Floats:
    """Stirling's series, less its constant: good to 1e-4 from 4 on, without SciPy's import."""
    result: Floats = (values - 0.5) * np.log(values) - values + 1 / (12 * values)
    return result


def _log_mix(logs: Floats, weights: Floats) -> Floats:
    top = logs.max(axis=1, keepdims=True)
    result: Floats = top[:, 0] + np.log((np.exp(logs - top) * weights).sum(axis=1) + 1e-300)
    return result

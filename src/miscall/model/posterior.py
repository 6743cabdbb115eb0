"""Sum the explanations of an allele, in one library or in replicates, into its posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from miscall.model import variants
from miscall.model.amounts import SHARES, bell
from miscall.model.cause import causes
from miscall.model.explanations import Explanations, log_mix
from miscall.model.rates import Tables
from miscall.pileup.terms import Floats

_MOST_BLAME = 0.8  # a way that explains this share of an allele's molecules gets all the blame
_SURE = 1e12  # beyond these odds, a variant gains nothing from lying on top of a cause
# A variant's fraction in one library, given the sample's. Few templates make them differ much.
_BETWEEN_LIBRARIES = 0.97 * bell(SHARES, 0.3) + 0.03 * bell(SHARES, 1)
_EXACT_MOLECULES = 200
_NEARLY_ALL = 0.7  # a variant that makes this much of an allele's molecules counts in full
_CLEAR_SUPPORT = 100  # and so does any other, from this likelihood ratio on
_REPEATED = 1000  # a cause that struck a site in one library is so much likelier to in the next


@dataclass(frozen=True)
class Weights:
    """What an allele's molecules say, in a form that several libraries can be joined in."""

    prior: Floats  # by allele and fraction: the odds of a variant
    support: Floats  # its log likelihood, against the noise and the causes that are no lookalikes
    rivals: Floats  # their shares: noise, the causes' ways that filter, and their other ways
    lookalikes: Floats  # by cause: the odds against a variant
    precious: Floats  # like `prior`, but of the variants that filtering must not lose


def weigh(explanations: Explanations, priors: Tables) -> Weights:
    scene, every_cause = explanations.scene, causes()
    prior = (variants.BELLS.T @ explanations.variant_prior(priors).T).T
    tail = explanations.unusual_mass(priors)
    noise = (explanations.noise_mass(priors) - tail).clip(0)
    ways, named = [], np.zeros((2, len(every_cause), len(noise)))
    for struck, likelihoods in zip(explanations.struck, explanations.ways, strict=True):
        masses = struck.prior(priors) * likelihoods
        ways.append(mass := masses.sum(axis=1))
        # It gets the blame for the molecules that it explains, and the background for the rest.
        amount = masses @ list(struck.way.usual) / mass.clip(1e-300)
        lift = amount[scene.shown_allele] * struck.slopes.clip(0)
        blamed = mass * np.minimum(scene.shown_mean(lift / (1 + lift)) / _MOST_BLAME, 1)
        named[int(not struck.way.filters), every_cause.index(struck.cause)] += blamed
        noise = noise + mass - blamed
    # Even where nothing strikes a site, the run's usual damage or misreads may be what it shows.
    held = scene.shown_background * scene.shown_ratio / scene.shown_base
    shares = np.zeros(named.shape[1:])
    for number, cause in enumerate(every_cause):
        share = held * scene.shown_parts.get(cause.name, 0) / scene.shown_background
        misread = cause.misread_share(scene)
        shares[number] = scene.shown_mean(share if misread is None else share + misread)
    named[0] += noise * shares
    noise = noise * (1 - shares.sum(axis=0)).clip(0) + tail

    others = noise + named.sum(axis=(0, 1)) + 1e-300
    alone = (prior * explanations.variant).sum(axis=1)
    is_open = (
        (alone < _SURE * others) & (scene.showing > 1) & (np.sum(ways, axis=0) > 0.01 * others)
    )
    against = explanations.scale + np.log(others)[:, None]
    on_top = explanations.on_top(priors, np.array(ways), is_open) - against
    # No cause is known so exactly that a slight misfit among thousands should count for a variant.
    trust = _EXACT_MOLECULES / scene.showing.clip(_EXACT_MOLECULES)
    on_top = np.minimum(on_top, on_top * trust[:, None])
    support = np.logaddexp(explanations.variant_logs - against, on_top)
    by_fraction = prior * np.exp(support - support.max(axis=1, keepdims=True))
    by_fraction /= by_fraction.sum(axis=1, keepdims=True) + 1e-300
    lookalikes = np.zeros(named.shape[1:])
    for cause, odds in explanations.lookalikes.items():
        lookalikes[every_cause.index(cause)] = (by_fraction * odds).sum(axis=1)
    rivals = np.vstack((noise, *named)) / others
    return Weights(prior, support, rivals, lookalikes, _precious(explanations, prior, support))


def _precious(explanations: Explanations, prior: Floats, support: Floats) -> Floats:
    """A sample's only minor variant matters as much as one among thousands. But one that is far
    rarer than the allele's molecules, and hides beneath their cause, is not what was listed, unless
    the molecules that the cause spares speak for it."""
    scene = explanations.scene
    share = scene.showing / (scene.showing + scene.lacking).clip(1e-9)
    made = np.outer(SHARES, 1 / (_NEARLY_ALL * share.clip(1e-9))).T.clip(max=1)
    spoken_for = np.exp(2 * (support - np.log(_CLEAR_SUPPORT)).clip(max=0))
    return np.asarray(
        (prior + variants.LEAST[explanations.variant_kind, None]) * np.maximum(made**4, spoken_for)
    )


class Posterior(NamedTuple):
    """For each allele, chances that sum to 1, and one more beside them."""

    variant: Floats
    noise: Floats
    certain: Floats  # by cause and allele
    doubtful: Floats  # likewise, in the ways that never filter
    at_stake: Floats  # the chance of a variant that filtering the allele would lose


def posterior(libraries: Sequence[Weights]) -> Posterior:
    """Of one library, or of replicates, in which a variant has about one fraction."""
    first, count = libraries[0], len(causes())
    if len(libraries) == 1:
        support, rivals, lookalikes = first.support, first.rivals, first.lookalikes
        log_rivals = np.zeros(len(support))
    else:
        support, log_rivals, rivals, lookalikes = _join(libraries)
    prior = np.mean([library.prior for library in libraries], axis=0)
    log_odds = log_mix(support, prior)
    top = np.maximum(log_odds, log_rivals)
    variant, masses = np.exp(log_odds - top), rivals * np.exp(log_rivals - top)
    for number, cause in enumerate(causes()):
        masses[1 + number + count * (not cause.filters_lookalikes)] += lookalikes[number] * variant
    total = variant + masses.sum(axis=0)
    masses /= total
    precious = np.mean([library.precious for library in libraries], axis=0)
    at_stake = np.exp(log_mix(support, precious) - top) / total
    named = masses[1 : 1 + count], masses[1 + count :]
    return Posterior(variant / total, masses[0], *named, at_stake)


def _join(libraries: Sequence[Weights]) -> tuple[Floats, Floats, Floats, Floats]:
    """The support for each fraction, the rivals' log odds and shares, and the lookalikes."""
    shared = np.zeros(libraries[0].prior.shape)
    for library in libraries:
        top = library.support.max(axis=1, keepdims=True)
        shared += top + np.log(np.exp(library.support - top) @ _BETWEEN_LIBRARIES.T + 1e-300)
    alone = np.array([library.support + np.log(library.prior + 1e-300) for library in libraries])
    # The library that speaks most for the allele has the say on what else it could be.
    speaker, alleles = alone.max(axis=2).argmax(axis=0), np.arange(len(shared))
    rivals = np.array([library.rivals for library in libraries])
    lookalikes = np.array([library.lookalikes for library in libraries])[speaker, :, alleles].T
    with np.errstate(divide="ignore"):
        logs = np.log(rivals[speaker, :, alleles].T)
        in_all = np.log(rivals[:, 1:]).sum(axis=0) + (len(libraries) - 1) * np.log(_REPEATED)
    logs[1:] = np.logaddexp(logs[1:], np.minimum(in_all, logs[1:] + 2 * np.log(_REPEATED)))
    for number, cause in enumerate(causes(), 1):
        if (log_odds := cause.across_replicates(alone)) is not None:
            logs[number] = log_odds
    log_rivals = np.logaddexp.reduce(logs)
    return shared, log_rivals, np.exp(logs - log_rivals), lookalikes

import numpy as np
import pytest
from scipy.stats import entropy as scipy_entropy

from miscall.basecall import entropy
from miscall.basecall.mixture import MixtureCaller
from miscall.intensity.correct import Recipe, correct_tile
from tests.tiles import make_tile

CUTOFFS = {
    **{str(c): lambda n, c=c: c for c in (2, 4, 6, 8)},
    "log": lambda n: np.log2(4 + (n - 1) / 5),
    "exp": lambda n: 2 ** (1 + (n - 1) / 36),
}


def test_codes_follow_the_thresholds():
    chances = np.array(
        [[0, 0.9, 0.1, 0], [0.2, 0, 0.8, 0], [0.3, 0.3, 0, 0.4], [0.3, 0.2, 0.2, 0.3]], np.float32
    )
    assert entropy.entropy(chances) == pytest.approx(scipy_entropy(chances, base=2, axis=1))
    assert entropy.HT.round(3).tolist() == [0.585, 1.322, 1.807]
    assert ["=ACMGRSVTWYHKDBN"[mask] for mask in entropy.ambiguity_masks(chances)] == list("CRHN")


def plain_tag(bits, cutoff):
    stretches = [(a, b) for a in range(len(bits)) for b in range(a + 1, len(bits) + 1)]
    allowed = [(a, b) for a, b in stretches if bits[a:b].sum() < cutoff(b - a)]
    start, stop = max(allowed, key=lambda s: (s[1] - s[0], -bits[s[0] : s[1]].sum()))
    while start > 0 and bits[start - 1] < np.log2(1.5):
        start -= 1
    while stop < len(bits) and bits[stop] < np.log2(1.5):
        stop += 1
    return [start, stop] if stop - start >= 10 else [0, 0]


@pytest.mark.parametrize("name", CUTOFFS)
def test_longest_tags_match_a_plain_search(name):
    rng = np.random.default_rng(3)
    bits = 2 * rng.random((25, 24)) ** rng.uniform(1, 12, (25, 1))
    assert entropy.longest_tags(bits, name).tolist() == [plain_tag(b, CUTOFFS[name]) for b in bits]


def test_codes_placed_by_entropy_rescue_far_more_reads_than_random_ones():
    """Rolexa's Figure 5D: the same codes, moved to random cycles of the same read."""
    tile, truth = make_tile("36T", 3000, noise=70)
    signal = correct_tile(tile, Recipe())[0].values
    calls = MixtureCaller.train(signal, None, converge=False).call(signal)
    masks = entropy.ambiguity_masks(calls.probabilities)
    named = np.bitwise_count(masks)
    chosen = (calls.bases != truth).any(axis=1) & np.isin((named > 1).sum(axis=1), range(1, 6))
    by_entropy = (masks >> truth & 1).all(axis=1)[chosen].mean()
    # The random codes still get the likeliest bases, which is generous to them.
    rank_of_truth = (
        calls.probabilities > np.take_along_axis(calls.probabilities, truth[..., None], 2)
    ).sum(2)
    shuffled = np.random.default_rng(0).permuted(named, axis=1)
    at_random = (rank_of_truth < shuffled).all(axis=1)[chosen].mean()
    assert chosen.sum() > 300
    assert by_entropy > 0.3
    assert at_random < by_entropy / 8

import subprocess
import sys

from miscall.formats.quality_scales import INVALID, to_phred


def test_solexa_odds_become_probabilities():
    # By hand: odds of 3.16, 1 and 0.1 are probabilities of 0.76, 0.5 and 0.091.
    phred = to_phred("solexa")
    assert [phred[64 + stated] for stated in (-6, -5, 0, 10, 62)] == [INVALID, 1, 3, 10, 62]


def test_the_usual_scale_does_not_wait_for_biopython():
    script = "import sys, miscall.formats.quality_scales as q; q.to_phred('phred33'); "
    subprocess.run([sys.executable, "-c", script + "assert 'Bio' not in sys.modules"], check=True)


def test_phred_offsets():
    assert list(to_phred("phred33")[32:128]) == [INVALID, *range(94), INVALID]
    assert list(to_phred("phred64")[63:128]) == [INVALID, *range(63), INVALID]

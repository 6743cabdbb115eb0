from Bio.SeqIO.QualityIO import phred_quality_from_solexa

from miscall.formats.quality_scales import INVALID, to_phred


def test_solexa_agrees_with_biopython():
    expected = [round(phred_quality_from_solexa(value)) for value in range(-5, 63)]
    assert list(to_phred("solexa")[58:128]) == [INVALID, *expected, INVALID]


def test_phred_offsets():
    assert list(to_phred("phred33")[32:128]) == [INVALID, *range(94), INVALID]
    assert list(to_phred("phred64")[63:128]) == [INVALID, *range(63), INVALID]

import io
import random
from dataclasses import replace

import pysam
import pytest

from miscall.errors import DataError
from miscall.formats.error_sites import ErrorSite
from miscall.formats.reference import open_reference
from miscall.formats.streams import open_input
from miscall.pileup.history import State
from miscall.recalibrate import Model, Recalibrator, bins
from tests.recalibrate import twins
from tests.recalibrate.twins import rewrite


@pytest.mark.parametrize(("seed", "pairs", "longest"), twins.ODD_RUNS)
def test_kernel_matches_its_twin_on_odd_reads(tmp_path, seed, pairs, longest):
    genome, reads = twins.write_odd_reads(tmp_path, seed, pairs, longest)
    model, rng = twins.random_model(seed), random.Random(seed)
    places = [(name, position) for name in genome for position in range(len(genome[name]))]
    caps = {(*rng.choice(places), rng.random() < 0.5) for _ in range(len(places) // 4)}
    sites = [ErrorSite(*site, "T", "G", rate=0.2, samples=1) for site in caps]
    with open_reference(tmp_path / "ref.fa") as reference:
        paths = tmp_path / "odd.bam", tmp_path / "out.bam"
        written = rewrite(Recalibrator(model), *paths, State.KEPT, sites, seed % 2 and reference)

    for read, result in zip(reads, written, strict=True):
        if read.query_qualities is not None:
            group = read.get_tag("RG") if read.has_tag("RG") else ""
            new = twins.recalibrated(model, group, *twins.as_sequenced(read, seed % 2 and genome))
            new = new[::-1] if read.is_reverse else new
            for offset in twins.at_gaps(read):
                new[offset] = max(new[offset], read.query_qualities[offset])
            for offset, position in twins.aligned_pairs(read):
                if (read.reference_name, position, read.is_reverse) in caps:
                    new[offset] = min(new[offset], 7)
            old = pysam.qualities_to_qualitystring(read.query_qualities)
            kept = "yq" if read.has_tag("OQ") else "OQ"
            read.set_tag(kept, old)
            by_cycle = list(read.get_forward_qualities())
            read.set_tag("ym", f"miscall:{kept}{'+' if by_cycle >= by_cycle[::-1] else '-'}")
            read.query_qualities = [8] if new == [9] else new
        assert result.to_string() == read.to_string()


@pytest.mark.parametrize("with_reference", [True, False])
def test_damage_matches_its_twin(tmp_path, with_reference):
    genome, reads = twins.write_odd_reads(tmp_path, 7, pairs=40)
    damage = {"a": {"G>T": 0.01, "C>T": 0.002}, "b": {"C>T": 0.003}}
    recalibrator = Recalibrator(Model({"a": None, "b": None}, damage=damage))
    with open_reference(tmp_path / "ref.fa") as reference:
        paths = tmp_path / "odd.bam", tmp_path / "out.bam"
        written = rewrite(recalibrator, *paths, reference=with_reference and reference)
    for read, result in zip(reads, written, strict=True):
        if read.query_qualities is not None:
            letters, old, _, mate = twins.as_sequenced(read, with_reference and genome)
            expected = ["N"] * len(old)
            for offset, position in twins.aligned_pairs(read) if with_reference else ():
                expected[offset] = genome[read.reference_name][position : position + 1] or "N"
            for offset in twins.at_gaps(read):
                if expected[offset] == "N":
                    expected[offset] = "-"  # no change starts from it
            if read.is_reverse:
                expected = "".join(expected).translate(str.maketrans("ACGT", "TGCA"))[::-1]
            own = damage.get(read.has_tag("RG") and read.get_tag("RG"), {"C>T": 0.002})
            new = twins.damaged(own, letters, expected, old, mate)
            assert list(result.get_forward_qualities()) == new or new == [9]


def test_a_second_run_starts_from_the_old_qualities_and_restoring_is_exact(tmp_path):
    _, reads = twins.write_odd_reads(tmp_path, 5)
    first, second = (Recalibrator(twins.random_model(seed)) for seed in (1, 2))
    odd, once, twice, back, other = (tmp_path / f"{name}.bam" for name in ("odd", *"1234"))
    rewrite(first, odd, once)
    direct = rewrite(second, odd, other)
    assert rewrite(second, once, twice) == direct
    restored = rewrite(Recalibrator(Model({})), twice, back, State.ORIGINAL)
    assert [read.to_string() for read in restored] == [read.to_string() for read in reads]
    assert rewrite(second, back, other) == direct
    assert rewrite(second, once, twice, State.DISCARDED) == rewrite(
        second, odd, other, State.DISCARDED
    )


def test_bins_without_a_model_add_to_an_earlier_run(tmp_path):
    twins.write_odd_reads(tmp_path, 6, pairs=20)
    model, binning, odd = twins.random_model(1), bins.to_levels([2, 20, 30]), tmp_path / "odd.bam"
    rewrite(Recalibrator(model), odd, tmp_path / "1")
    in_steps = rewrite(Recalibrator(Model({}), binning=binning), tmp_path / "1", tmp_path / "2")
    assert in_steps == rewrite(Recalibrator(model, binning=binning), odd, tmp_path / "3")


def test_no_way_back_is_refused(tmp_path):
    twins.write_odd_reads(tmp_path, 5, pairs=5)
    recalibrator, odd, once = Recalibrator(Model({})), tmp_path / "odd.bam", tmp_path / "1.bam"
    with pytest.raises(DataError, match="nothing to restore"):
        rewrite(recalibrator, odd, once, State.ORIGINAL)
    rewrite(recalibrator, odd, once, State.DISCARDED)
    with pytest.raises(DataError, match="start from the original file"):
        rewrite(recalibrator, once, tmp_path / "2.bam")


@pytest.mark.parametrize("tag", ["yq:Z:II", "yq:i:4", "yq:Z:II I"])
def test_a_tag_that_does_not_fit_its_read_is_refused(tmp_path, tag):
    (tmp_path / "in.sam").write_text(
        f"r\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\t{tag}\tym:Z:miscall:yq\n"
    )
    with pytest.raises(DataError, match="yq tag of read 'r'"):
        rewrite(Recalibrator(twins.random_model(0)), tmp_path / "in.sam", tmp_path / "out.bam")


def test_binning_never_lifts_a_site_above_its_rate(tmp_path):
    read = "r\t0\tc\t1\t60\t3M\t*\t0\t0\tACG\tIII"
    (tmp_path / "in.sam").write_text(f"@SQ\tSN:c\tLN:9\n{read}\n")
    recalibrator = Recalibrator(Model({}), binning=bins.to_levels([2, 12, 37]))
    sites = [ErrorSite("c", 1, False, "C", "A", 0.1, 1), ErrorSite("c", 2, True, "G", "A", 0.1, 1)]
    (written,) = rewrite(recalibrator, tmp_path / "in.sam", tmp_path / "out.bam", sites=sites)
    assert list(written.query_qualities) == [37, 2, 37]


@pytest.mark.parametrize(
    ("options", "mates"),
    [
        ({}, [0, 1, 1, 0]),
        ({"interleaved": True}, [0, 1, 0, 1]),
        ({"read_number": 2, "read_group": "a"}, [1, 1, 1, 1]),
    ],
)
def test_fastq_matches_the_twin(tmp_path, options, mates):
    rng, model = random.Random(1), replace(twins.random_model(1), bad_tiles=(7, 2 << 24 | 1101))
    text = expected = ""
    x, y = "M:1:F:3:1101:5:6", "M:1:F:2:1101:5:6"
    titles = {f"{x}/1": 3, f"{x}/2": 3, f"{y} 2:N:0:ACGT": 11, f"{y} 1:N:0:ACGT": 11}
    for title, length, mate in zip(titles, (1, 7, 60, 2000), mates, strict=True):
        letters = "".join(rng.choices("ACGTacgtN", k=length))
        old = rng.choices(range(45), k=length)
        group = options.get("read_group")
        new = twins.recalibrated(model, group, letters.upper(), old, 0, mate, titles[title])
        text += f"@{title}\n{letters}\n+\n{pysam.qualities_to_qualitystring(old)}\n"
        expected += f"@{title}\n{letters}\n+\n{pysam.qualities_to_qualitystring(new)}\n"
    (tmp_path / "in").write_text(text)
    output = io.BytesIO()
    with open_input(tmp_path / "in") as source:
        Recalibrator(model).fastq([source], [output], **options)
    assert output.getvalue().decode() == expected

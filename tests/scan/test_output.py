import pysam

import miscall
from tests.sam_files import Read, random_bases, write_bam, write_fasta

CONTIGS = {"chr2": random_bases(100), "chr1": random_bases(100, 1)}
ERRORS = {"a": [("chr2", 70), ("chr1", 30)], "b": [("chr2", 20), ("chr1", 10), ("chr1", 50)]}


def test_samples_come_in_one_order_that_tabix_takes_also_as_bed6(tmp_path):
    reads = [
        Read(f"{sample}{n}", 0, CONTIGS[contig], contig=contig, tags=(f"RG:Z:{sample}",)).calling(
            at, "ACGT".replace(CONTIGS[contig][at], "")[0]
        )
        for sample, places in ERRORS.items()
        for contig, at in places
        for n in range(30)
    ]
    header = "@RG\tID:a\tSM:a\n@RG\tID:b\tSM:b\n"
    bam = write_bam(tmp_path / "reads.bam", CONTIGS, reads, extra_header=header)
    inputs = bam, write_fasta(tmp_path / "ref.fa", CONTIGS)
    options = {"split_by": "sample", "mode": "reference"}
    miscall.errorpair_scan(*inputs, output=tmp_path / "wide.bed.gz", **options)
    miscall.errorpair_scan(*inputs, output=tmp_path / "plain.bed", format="bed6", **options)
    with pysam.TabixFile(pysam.tabix_index(str(tmp_path / "wide.bed.gz"), preset="bed")) as bed:
        rows = [row.split("\t") for row in bed.fetch()]
    assert [f"{row[0]}:{row[1]}{row[-1]}" for row in rows] == [
        "chr2:20b",
        "chr2:70a",
        "chr1:10b",
        "chr1:30a",
        "chr1:50b",
    ]
    assert (tmp_path / "plain.bed").read_text().splitlines() == ["\t".join(r[:6]) for r in rows]

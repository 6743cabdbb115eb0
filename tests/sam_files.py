"""Small references and alignment files, written out in the test that uses them."""

import random
from dataclasses import dataclass, replace

import pysam

FORWARD_FIRST, REVERSE_SECOND = 0x1 | 0x40, 0x1 | 0x10 | 0x80


@dataclass(frozen=True)
class Read:
    name: str
    position: int
    sequence: str
    flag: int = 0
    cigar: str | None = None
    qualities: str | None = None
    mapq: int = 60
    contig: str = "chr1"
    tags: tuple = ()

    def line(self):
        cigar = self.cigar or f"{len(self.sequence)}M"
        qualities = self.qualities or "I" * len(self.sequence)
        fields = [self.name, self.flag, self.contig, self.position + 1, self.mapq, cigar, "*", 0, 0]
        return "\t".join(map(str, [*fields, self.sequence, qualities, *self.tags])) + "\n"

    def calling(self, position, base, quality="I"):
        """This gapless read with another base at a reference position."""
        at = position - self.position
        qualities = self.qualities or "I" * len(self.sequence)
        return replace(
            self,
            sequence=self.sequence[:at] + base + self.sequence[at + 1 :],
            qualities=qualities[:at] + quality + qualities[at + 1 :],
        )


def random_bases(length, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def write_fasta(path, contigs):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    return path


def write_sam(path, contigs, reads, order="coordinate", extra_header="", sort=True):
    header = f"@HD\tVN:1.6\tSO:{order}\n"
    header += "".join(f"@SQ\tSN:{name}\tLN:{len(bases)}\n" for name, bases in contigs.items())
    rank = {name: index for index, name in enumerate([*contigs, "*"])}
    reads = sorted(reads, key=lambda read: (rank[read.contig], read.position)) if sort else reads
    path.write_text(header + extra_header + "".join(read.line() for read in reads))
    return path


def write_bam(path, contigs, reads, index=True, **options):
    sam = write_sam(path.with_suffix(".sam"), contigs, reads, **options)
    pysam.view("-b", "--no-PG", "-o", str(path), str(sam), catch_stdout=False)
    if index:
        pysam.index(str(path))
    return path


def awkward_run(seed, pairs=120, longest=40):
    """Contigs and reads with all that is legal but rare: every CIGAR operation, N and "=" calls,
    no qualities, reads past a contig's end, mates on one strand, and every flag."""
    rng = random.Random(seed)
    contigs = {
        f"chr{number}": "".join(rng.choices("ACGTacgtNR", [9] * 4 + [1] * 6, k=length))
        for number, length in enumerate((5 * longest, 3, 3 * longest), 1)
    }
    reads = []
    for number in range(pairs):
        contig = rng.choice(list(contigs))
        start = rng.randrange(len(contigs[contig]) + 2)
        for flag in (FORWARD_FIRST, REVERSE_SECOND):
            if rng.random() < 0.2:
                flag ^= rng.choice([0x1, 0x4, 0x8, 0x10, 0x100, 0x200, 0x400, 0x800])
            position = max(start + rng.randint(-8, 8), 0)
            cigar, sequence = _awkward_alignment(rng, contigs[contig], position, longest)
            qualities = (
                "".join(rng.choices("#+5I", k=len(sequence))) if rng.random() < 0.95 else "*"
            )
            mapq = rng.choice([60] * 9 + [19, 20])
            reads.append(
                Read(f"r{number}", position, sequence, flag, cigar, qualities, mapq, contig)
            )
    return contigs, reads


def _awkward_alignment(rng, reference, position, longest):
    operations = [(kind, rng.randint(1, 4)) for kind in "HS" if rng.random() < 0.2]
    for _ in range(rng.choice([1, 1, 2, 4])):
        operations.append((rng.choice("MMM=X"), rng.randint(1, longest)))
        operations.append((rng.choice("IDNP"), rng.randint(0, 6)))
    operations[-1:] = [(kind, rng.randint(1, 4)) for kind in "SH" if rng.random() < 0.2]
    sequence = ""
    for kind, length in operations:
        if kind in "M=X":
            true = reference[position : position + length].upper().ljust(length, "A")
            sequence += "".join(b if rng.random() < 0.85 else rng.choice("ACGTNY=") for b in true)
        elif kind in "IS":
            sequence += "".join(rng.choices("ACGT", k=length))
        position += length * (kind in "M=XDN")
    return "".join(f"{length}{kind}" for kind, length in operations), sequence

"""What a simulated run looks like. Each field is also an option of the command line."""

import re
from dataclasses import dataclass, field
from typing import TypeVar

from miscall.errors import UsageError

_Value = TypeVar("_Value")


def _setting(default: _Value, description: str) -> _Value:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """A genome, a library and an instrument. Equal settings give equal files."""

    genome_length: int = _setting(100_000, "bases in all contigs together")
    contigs: int = _setting(1, "number of contigs, of equal length")
    depth: float = _setting(30.0, "mean number of reads over a base, counting both mates")
    read_length: int = _setting(100, "cycles in each read")
    paired: bool = _setting(True, "read each molecule from both ends")
    insert_mean: float = _setting(150.0, "mean length of a molecule")
    insert_sd: float = _setting(25.0, "standard deviation of that length")

    variant_density: float = _setting(0.001, "true substitutions per base")
    allele_fractions: tuple[float, ...] = _setting(
        (0.5, 0.5, 1.0), "each variant draws one of these; 1 is homozygous"
    )

    error_sites: int = _setting(0, "number of systematic error sites")
    error_motif: str | None = _setting(
        "GGT>G", "bases up to the site as the erring reads see them, and the wrong call; or none"
    )
    error_rates: tuple[float, float] = _setting(
        (0.2, 0.6), "range of the share of one direction's reads that err at a site"
    )
    error_quality: float | None = _setting(
        12.0, "mean quality of those wrong calls; none leaves it like that of other calls"
    )

    first_quality: float = _setting(37.0, "typical stated quality in the first cycle")
    last_quality: float = _setting(30.0, "typical stated quality in the last cycle")
    quality_bins: tuple[int, ...] = _setting((), "state only these qualities, such as 2 12 23 37")
    overstatement: float = _setting(0.0, "Phred by which every stated quality is too high")
    cycle_overstatement: float = _setting(
        0.0, "more of it, rising from 0 to this at the last cycle"
    )
    context_overstatement: float = _setting(0.0, "more of it, after the overstated context")
    overstated_context: str = _setting("GG", "the bases read just before such a call")

    indel_fraction: float = _setting(0.01, "share of reads with an insertion or a deletion")
    clip_fraction: float = _setting(0.02, "share of reads with a soft-clipped end")

    sample: str = _setting("sample1", "the sample's name")
    read_groups: int = _setting(1, "number of read groups")
    seed: int = _setting(1, "decides the reference and the error sites")
    sample_seed: int = _setting(1, "with the seed, decides the variants and the reads")

    def __post_init__(self) -> None:
        shares = (
            self.variant_density,
            self.indel_fraction,
            self.clip_fraction,
            *self.allele_fractions,
            *self.error_rates,
        )
        counts = (self.error_sites, self.depth, self.insert_sd, self.seed, self.sample_seed)
        _require(20 <= self.read_length <= 10_000, "the read length must be 20 to 10,000")
        _require(min(self.contigs, self.read_groups) >= 1, "a contig and a read group are needed")
        _require(min(counts) >= 0, "counts, depth, spread and seeds can't be negative")
        _require(all(0 <= share <= 1 for share in shares), "fractions and rates must be 0 to 1")
        _require(len(self.allele_fractions) > 0, "at least one allele fraction is needed")
        _require(sorted(self.error_rates) == list(self.error_rates), "give the lower rate first")
        _require(all(1 <= q <= 93 for q in self.quality_bins), "quality bins must be 1 to 93")
        _require(self.insert_mean >= 20, "the mean insert must be at least 20")
        _require(
            self.read_length + 10 <= self.contig_length < 2**29
            and (self.insert_mean < self.contig_length or not self.paired),
            "each contig must be longer than a read and a molecule, and under 536 Mbases",
        )
        _require(
            self.error_motif is None
            or re.fullmatch(r"[ACGT]{0,7}([ACGT])>(?!\1)[ACGT]", self.error_motif),
            "the motif must be up to 8 bases, '>' and a base other than the last, such as GGT>G",
        )
        _require(
            re.fullmatch("[ACGT]+", self.overstated_context),
            "the overstated context must consist of A, C, G and T",
        )
        _require(re.fullmatch("[ -~]+", self.sample), "the sample's name must be printable ASCII")

    @property
    def contig_length(self) -> int:
        """The length of each contig; the last also takes the remainder."""
        return self.genome_length // self.contigs

    @property
    def read_group_names(self) -> list[str]:
        """Names of one width, so that all records have one layout."""
        width = len(str(self.read_groups))
        return [f"{self.sample}.{number + 1:0{width}}" for number in range(self.read_groups)]


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)

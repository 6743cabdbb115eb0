"""What a simulated run looks like. Each field is also an option of the command line."""

import re
from dataclasses import dataclass
from itertools import product

from miscall.errors import UsageError
from miscall.simulate.options import check_bounds, setting, share


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """A genome, a library and an instrument. Equal settings give equal files."""

    genome_length: int = setting(100_000, "bases in all contigs together")
    contigs: int = setting(1, "number of contigs, of equal length", 1)
    depth: float = setting(30.0, "mean number of reads over a base, counting both mates", 0)
    read_length: int = setting(100, "cycles in each read", 20, 10_000)
    paired: bool = setting(True, "read each molecule from both ends")
    insert_mean: float = setting(150.0, "mean length of a molecule", 20)
    insert_sd: float = setting(25.0, "standard deviation of that length", 0)

    variant_density: float = share(0.001, "true substitutions per base")
    allele_fractions: tuple[float, ...] = share(
        (0.5, 0.5, 1.0), "each variant draws one of these; 1 is homozygous"
    )
    minor_density: float = share(0.0, "further substitutions per base, at the minor fraction")
    minor_fraction: float = share(0.05, "share of the molecules that carry each of those")
    indel_density: float = share(
        0.0, "true indels of 1 to 10 bases per base; a quarter are dropped as not left-aligned"
    )
    repeat_density: float = share(
        0.0, "added repeats of 6 to 24 bases per base; half of the true indels then lie in them"
    )

    oxidation: float = share(
        0.0, "share of the original strand's G that become T; doubled after C, and before G"
    )
    deamination: float = share(
        0.0, "share of the original strand's C that become T; five times as many before G"
    )
    damage_spread: float = setting(0.7, "standard deviation of the log of those rates, by site", 0)
    ancient_deamination: float = share(
        0.0, "share of C that become T at a molecule's very end; 30 percent less a base inward"
    )
    pcr_errors: float = share(
        0.0, "other wrong bases per base of a molecule, two thirds of them transitions"
    )
    slippage: float = share(
        0.0, "share of molecules that slip in ten equal bases; scaled by (length/10)^4 / unit"
    )
    hairpin_sites: int = setting(0, "number of inverted repeats at which molecules fold", 0)
    hairpin_rate: float = share(0.5, "share of the molecules ending there that fold")
    misaligned_ends: int = setting(0, "read ends up to this long are laid through an indel", 0, 30)
    library_errors: int = setting(0, "number of wrong bases that only this library has", 0)
    library_error_fraction: float = share(0.12, "share of its molecules that carry each")

    paralogues: int = setting(0, "number of stretches that also get a diverged copy's reads", 0)
    paralogue_share: float = share(0.33, "share of the molecules there that are the copy's")
    numts: int = setting(0, "the same for nuclear copies of mitochondrial DNA", 0)
    numt_share: float = share(0.03, "share of the molecules there that are the copy's")
    divergence: float = share(0.03, "share of the bases in which those copies differ")
    cdna_exons: int = setting(0, "number of exons that also get reads of their spliced cDNA", 0)
    cdna_share: float = share(0.5, "share of the molecules there that are cDNA")
    copy_length: int = setting(600, "bases in each paralogue, NUMT and exon")

    umi: str | None = setting(None, "copy each molecule, and put its UMI in RX, MI or the name")
    family_size: float = setting(
        3.0, "mean number of copies; the depth counts each family once", 1, 1000
    )

    amplicon_length: int = setting(0, "tile the genome with amplicons this long; 0 is shotgun")
    amplicon_overlap: int = setting(100, "bases that neighbouring amplicons share", 0)
    primer_length: int = setting(24, "bases at each end of an amplicon that are its primer's", 1)
    primer_mismatches: float = share(0.0, "share of primers with a base unlike the reference")

    error_sites: int = setting(0, "number of systematic error sites", 0)
    error_motif: str | None = setting(
        "GGT>G", "bases up to the site as the erring reads see them, and the wrong call; or none"
    )
    error_rates: tuple[float, float] = share(
        (0.2, 0.6), "range of the share of one direction's reads that err at a site"
    )
    error_quality: float | None = setting(
        12.0, "mean quality of those wrong calls; none leaves it like that of other calls"
    )

    first_quality: float = setting(37.0, "typical stated quality in the first cycle")
    last_quality: float = setting(30.0, "typical stated quality in the last cycle")
    quality_bins: tuple[int, ...] = setting(
        (), "state only these qualities, such as 2 12 23 37", 1, 93
    )
    overstatement: float = setting(0.0, "Phred by which every stated quality is too high")
    cycle_overstatement: float = setting(0.0, "more of it, rising from 0 to this at the last cycle")
    context_overstatement: float = setting(0.0, "more of it, after the overstated context")
    overstated_context: str = setting("GG", "the bases read just before such a call")

    indel_fraction: float = share(
        0.01, "share of reads with an indel of 1 to 3 bases, which the mate lacks"
    )
    clip_fraction: float = share(0.02, "share of reads with up to a fifth soft-clipped")

    tiles: int = setting(0, "tiles in each lane; with any, reads get Illumina's names", 0, 396)
    lanes: int = setting(1, "number of lanes", 1, 8)
    bad_tile: tuple[int, ...] = setting((), "the lane and number of a tile with more errors")
    bad_tile_rate: float = share(0.01, "share of its base calls that are made wrong")
    bad_lane: int = setting(0, "a lane with more errors; 0 is none")
    bad_lane_rate: float = share(0.01, "share of its base calls that are made wrong")
    bad_cycle: tuple[int, ...] = setting((), "the read (1 or 2) and cycle with more errors")
    bad_cycle_rate: float = share(0.1, "share of its base calls that are made wrong")

    fastq: bool = setting(False, "also write FASTQ; reads then run on into real adapters")
    sample: str = setting("sample1", "the sample's name")
    read_groups: int = setting(1, "number of read groups", 1)
    seed: int = setting(1, "decides the reference and the error sites", 0)
    sample_seed: int = setting(1, "with the seed, decides the variants and the reads", 0)
    library: int = setting(
        1, "another number gives a replicate: equal variants, other molecules", 1, 40
    )
    normal: bool = setting(False, "a tumour's normal: no minor variants, and other molecules")

    def __post_init__(self) -> None:
        check_bounds(self)
        _require(self.variant_density + self.minor_density <= 1, "the densities add up to over 1")
        _require(len(self.allele_fractions) > 0, "at least one allele fraction is needed")
        _require(sorted(self.error_rates) == list(self.error_rates), "give the lower rate first")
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
        shortest = max(20, 2 * self.primer_length + 1, self.amplicon_overlap + 1)
        _require(
            not self.amplicon_length or shortest <= self.amplicon_length <= self.contig_length,
            "an amplicon must fit in a contig, and be longer than its primers and its overlap",
        )
        _require(self.amplicon_length or not self.primer_mismatches, "primers need amplicons")
        self._check_flow_cell()
        self._check_library()

    def _check_library(self) -> None:
        _require(self.library_errors <= self.genome_length, "library errors need a base each")
        _require(
            not self.has_copies or self.copy_length >= max(self.read_length, self.insert_mean),
            "a paralogue, NUMT or exon must be as long as a read and a molecule",
        )
        _require(self.umi in (None, "RX", "MI", "name"), "the UMI can go in RX, MI or name")
        _require(self.tiles or self.umi != "name", "a UMI in the name needs a number of tiles")

    def _check_flow_cell(self) -> None:
        lanes, cycles = range(1, self.lanes + 1), range(1, self.read_length + 1)
        _require(
            self.tiles or not (self.lanes > 1 or self.bad_lane or self.bad_tile),
            "lanes and bad tiles need a number of tiles",
        )
        _require(self.bad_lane in (0, *lanes), "the bad lane must be one of the lanes")
        _require(
            not self.bad_tile or self.bad_tile in [*product(lanes, self.tile_numbers)],
            "the bad tile must be a lane and one of its tiles, such as 1 1101",
        )
        _require(
            not self.bad_cycle or self.bad_cycle in [*product((1, 1 + self.paired), cycles)],
            "the bad cycle must be a read and one of its cycles, such as 1 20",
        )

    @property
    def tile_numbers(self) -> list[int]:
        """Illumina's numbers on two surfaces of two swaths: 1101, 1102, ..., 1201, ..., 2101."""
        along = range(1, (self.tiles + 3) // 4 + 1)
        return [swath + n for swath in (1100, 1200, 2100, 2200) for n in along][: self.tiles]

    @property
    def faults(self) -> list[tuple[str, str, float]]:
        """The kind, place and rate of each bad tile, lane or cycle."""
        faults = (
            ("tile", "lane {}, tile {}", self.bad_tile, self.bad_tile_rate),
            ("lane", "lane {}", (self.bad_lane,), self.bad_lane_rate),
            ("cycle", "read {}, cycle {}", self.bad_cycle, self.bad_cycle_rate),
        )
        return [(kind, text.format(*at), rate) for kind, text, at, rate in faults if any(at)]

    @property
    def has_artefacts(self) -> bool:
        """Whether the library or the aligner can make false alleles."""
        damage = self.oxidation, self.deamination, self.ancient_deamination, self.pcr_errors
        others = self.slippage, self.hairpin_sites, self.primer_mismatches, self.indel_density
        return any((*damage, *others, self.library_errors, self.has_copies))

    @property
    def has_copies(self) -> bool:
        return any((self.paralogues, self.numts, self.cdna_exons))

    @property
    def library_index(self) -> int:
        """0 for a sample's first library, and another number for each other one and each normal."""
        return 2 * (self.library - 1) + self.normal

    @property
    def sample_name(self) -> str:
        return self.sample + "-normal" * self.normal

    @property
    def library_name(self) -> str:
        return self.sample_name + f"-library{self.library}" * (self.library > 1)

    @property
    def contig_length(self) -> int:
        """The length of each contig; the last also takes the remainder."""
        return self.genome_length // self.contigs

    @property
    def read_group_names(self) -> list[str]:
        """Names of one width, so that all records have one layout."""
        width = len(str(self.read_groups))
        return [f"{self.library_name}.{number + 1:0{width}}" for number in range(self.read_groups)]


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)

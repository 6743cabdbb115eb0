"""Situations with a known truth, in which syscall-classify must keep variants and remove errors."""

import zlib
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.situations import foreign, libraries, misspelt, planted, rare, simulated
from benchmarks.situations.files import Situation

RUNS = {
    "ebola": "aligned/ebola-hiseq/G5012.bam",
    "ga2": "aligned/mito-ga2/reads.bam",
    "hcc1395": "aligned/rnaseq-hcc1395/reads.bam",
    "hg002": "artefacts/hg002-noisy/reads.bam",
    "hiseqx": "aligned/mito-hiseqx/NA12878.bam",
    "hiv": "aligned/hiv-miseq/reads.bam",
    "iseq": "aligned/sars2-iseq/reads.bam",
    "miseq": "aligned/sars2-miseq/SRR13687078.bam",
    "na12878": "aligned/na12878-50x/NA12878.bam",
    "nextseq": "aligned/sars2-nextseq/sample1.bam",
    "novaseq": "aligned/sars2-novaseq/reads.bam",
    "quiet": "aligned/sars2-miseq-quiet/MN908947.bam",
    "father": "truth/trio-2x250/HG003.bam",
    # Kept out of all tuning, and scored only with --held-out.
    "1000g": "aligned/mito-1000g/HG03706.bam",
    "chr22": "truth/na12878-chr22/reads.bam",
    "nextseq2": "aligned/sars2-nextseq/sample2.bam",
    "quiet2": "aligned/sars2-miseq-quiet/MT007544.bam",
    "son": "truth/trio-2x250/HG002.bam",
}
_HELD_OUT = ("1000g", "chr22", "nextseq2", "quiet2", "son")
SIMULATED = {
    "beside-30": partial(simulated.beside_indel, size=30, cycles=100),
    "beside-60": partial(simulated.beside_indel, size=60, cycles=150),
    "beside-breakpoint": partial(simulated.beside_indel, size=200, cycles=150),
    "amplicons": partial(simulated.amplicon_overlap, tailed=False),
    "amplicons-tailed": partial(simulated.amplicon_overlap, tailed=True),
    "amplicons-ragged": partial(simulated.amplicon_dropout, tagmented=False),
    "amplicons-tagmented": partial(simulated.amplicon_dropout, tagmented=True),
    "error-site": simulated.variant_at_error_site,
    "recalibrated": partial(simulated.recalibrated, keep_original=True),
    "recalibrated-no-oq": partial(simulated.recalibrated, keep_original=False),
    "recalibrated-damage": simulated.damaged_and_recalibrated,
    "baq": simulated.baq,
    "duplicates": simulated.duplicates,
    "equal-ends": simulated.amplicon_equal_ends,
    "editing": simulated.rna_editing,
    "editing-deep-locus": partial(simulated.rna_editing, with_deep_locus=True),
    "cohort": simulated.sample_without_reads,
    "one-direction": simulated.one_direction_errors,
    "introns": simulated.introns,
    "clean-novaseq": simulated.clean_novaseq,
    "slipping": rare.slipping_repeats,
    "spectrum": rare.spectrum,
    "consensus": partial(rare.consensus, is_amplicon=False),
    "consensus-amplicon": partial(rare.consensus, is_amplicon=True),
    "species-16s": rare.mixed_species,
    "tumour-ffpe": libraries.ffpe_tumour,
    **{f"umi-{f.lower()}": partial(libraries.umi_families, form=f) for f in ("RX", "MI", "name")},
}
_WITH_BOTH_ALIGNERS = {
    "delins": misspelt.deletion_insertions,
    "blocks": misspelt.block_changes,
    "tandem": misspelt.tandem_duplications,
    "tandem-long": misspelt.long_duplications,
    "paired-gaps": misspelt.paired_gaps,
    "look-alikes": misspelt.look_alikes,
    "contig-ends": misspelt.contig_ends,
    "contig-ends-minor": partial(misspelt.contig_ends, fraction=0.1),
    "beside-60": SIMULATED["beside-60"],
    "paralogue": partial(foreign.other_copy, distances=(0.02, 0.05), depth=30),
    "other-species": partial(foreign.other_copy, distances=(0.05, 0.1), depth=15),
    "cdna": foreign.spliced_copy,
    "adapter": foreign.read_through,
    "second-strain": foreign.second_strain,
    "chr20": foreign.missing_sequence,
}
SIMULATED |= {
    name + suffix: builder
    for name, builder in _WITH_BOTH_ALIGNERS.items()
    for suffix in ("", "-minimap2")
}
# Each is named "what.run", such as "baq.na12878".
PLANTED = {
    f"{name}.{run}": builder
    for name, builder, runs in (
        ("beside", planted.beside_indel, "na12878"),
        ("amplicons", planted.amplicon_overlap, "quiet novaseq"),
        ("error-site", planted.variant_at_error_site, "ga2 hiseqx nextseq"),
        ("recalibrated", partial(planted.recalibrated, keep_original=True), "quiet novaseq iseq"),
        (
            "recalibrated-no-oq",
            partial(planted.recalibrated, keep_original=False),
            "quiet novaseq iseq",
        ),
        ("baq", partial(planted.baq, fractions=(0.5, 0.25)), "na12878"),
        ("baq", partial(planted.baq, fractions=(0.5, 0.25, 0.1, 0.05)), "ebola iseq"),
        ("duplicates", planted.duplicates, "na12878"),
        ("editing", planted.rna_editing, "hcc1395"),
        ("cohort", planted.sample_without_reads, "ga2"),
        ("one-direction", planted.one_direction_errors, "na12878"),
        ("snvs-15", planted.noisy_genome, "hg002"),
        ("minor-3", planted.viral_minor_alleles, "hiv quiet miseq nextseq novaseq nextseq2 quiet2"),
        ("oxidation", partial(planted.damage, change="G>T"), "hiv ga2 nextseq"),
        ("deamination", partial(planted.damage, change="C>T"), "hiv ga2 nextseq"),
        ("mixture", rare.mixture, "ga2 miseq nextseq quiet nextseq2 quiet2"),
        ("minor-1", rare.heteroplasmy, "hiseqx"),
        ("repeat-indels", rare.repeat_indels, "hg002 chr22"),
        ("ranked", rare.ranked_genome, "hg002 chr22 1000g"),
        ("650x", rare.deep_sites, "miseq"),
        ("650x-amplicon", rare.tagmented_amplicon, "miseq"),
        ("650x-amplicon", rare.one_amplicon, "hiv"),
        *(
            (f"mother-{percent}", partial(rare.stirred, share=percent / 100), "father son")
            for percent in (5, 8, 10, 15, 20, 30)
        ),
        ("tumour", libraries.real_tumour, "father son"),
        ("plate", libraries.plate, "hiv"),
        ("replicates", libraries.replicates, "miseq nextseq nextseq2"),
        *(
            (f"contaminated-{n}", partial(libraries.contaminated, share=n / 100), "na12878 chr22")
            for n in (0, 5, 10, 20)
        ),
    )
    for run in runs.split()
}


def named(pattern: str, held_out: bool = False) -> list[str]:
    """The situations that match a pattern like "baq*": the usual ones, or the held-out ones."""
    return [
        name
        for name in (*SIMULATED, *PLANTED)
        if fnmatch(name, pattern) and (name.partition(".")[2] in _HELD_OUT) == held_out
    ]


def build(name: str, folder: Path, data: Path | None = None, seed: int = 1) -> Situation:
    """Build a situation in its own subfolder, unless it is there. Planted ones need `data`."""
    aligner = "minimap2" if name.endswith("-minimap2") else "bwa"
    situation = Situation(folder / (name if seed == 1 else f"{name}.seed{seed}"), aligner)
    if not situation.is_built:
        situation.folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        if name in SIMULATED:
            SIMULATED[name](situation, rng)
        else:
            PLANTED[name](situation, rng, data / RUNS[name.partition(".")[2]])
    return situation

class: GalaxyWorkflow
label: 'miscall: a panel from many samples'
doc: >-
  Scans each sample in a job of its own, and gathers the counts into a panel of the instrument's error
  sites.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  samples:
    type: collection
    collection_type: list
    format: [bam, unsorted.bam, cram, sam]
    doc: Aligned reads of samples from one instrument
    position: {left: 0, top: 0}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
    position: {left: 0, top: 120}
outputs:
  panel: {outputSource: gather/sites}
  verdict: {outputSource: gather/verdict}
  report: {outputSource: gather/report}
  logos: {outputSource: draw/picture}
  motifs: {outputSource: draw/multiqc}
steps:
  scatter:
    tool_id: miscall_errorpair_scan
    tool_version: 0.1.0+galaxy0
    doc: Count each sample
    in:
      task|reads: samples
      reference|fasta: reference
    state:
      task: {kind: scan, save_counts: true}
      reference: {source: history}
      primers: null
      mode: auto
      format: bed
      extras: [multiqc]
      where: {region: null, regions: null, exclude: null}
      statistics: {'null': global, correction: bonferroni, alpha: 0.05, min_pairs: 10, min_calls: 10,
        min_fold: 5.0, min_rate: 0.01, error_rate: null}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}
  draw:
    tool_id: miscall_motif_logo
    tool_version: 0.1.0+galaxy0
    doc: Draw each sample's motif
    in:
      drawn|sites: scatter/sites
      reference|fasta: reference
    state:
      drawn: {kind: sites}
      reference: {source: history}
      contexts: null
      logo: information
      by_base: false
      title: null
      format: png
      extras: [multiqc]
      advanced: {flank: null, site_position: null, kmer_length: 3, no_correction: false, dpi: 200}
    position: {left: 600, top: 0}
  gather:
    tool_id: miscall_errorpair_scan
    tool_version: 0.1.0+galaxy0
    doc: Merge the counts into a panel
    in:
      task|parts: scatter/counts
    state:
      task: {kind: panel, min_samples: 2}
      reference: {source: none}
      primers: null
      mode: auto
      format: bed
      extras: [verdict, report]
      where: {region: null, regions: null, exclude: null}
      statistics: {'null': global, correction: bonferroni, alpha: 0.05, min_pairs: 10, min_calls: 10,
        min_fold: 5.0, min_rate: 0.01, error_rate: null}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 600, top: 450}

class: GalaxyWorkflow
label: 'miscall: error sites and their motif'
doc: >-
  Finds the sites where the sequencer errs, and draws the sequence around them.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  reads:
    type: data
    format: [bam, unsorted.bam, cram, sam]
    doc: Aligned Illumina reads
    position: {left: 0, top: 0}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
    position: {left: 0, top: 120}
outputs:
  sites: {outputSource: scan/sites}
  verdict: {outputSource: scan/verdict}
  scan_report: {outputSource: scan/report}
  logo: {outputSource: draw/picture}
  kmers: {outputSource: draw/kmers}
steps:
  scan:
    tool_id: miscall_errorpair_scan
    tool_version: 0.1.0+galaxy0
    doc: Find the error sites
    in:
      task|reads: reads
      reference|fasta: reference
    state:
      task: {kind: scan, save_counts: false}
      reference: {source: history}
      primers: null
      mode: auto
      format: bed
      extras: [verdict, report, contexts]
      where: {region: null, regions: null, exclude: null}
      statistics: {'null': global, correction: bonferroni, alpha: 0.05, min_pairs: 10, min_calls: 10,
        min_fold: 5.0, min_rate: 0.01, error_rate: null}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}
  draw:
    tool_id: miscall_motif_logo
    tool_version: 0.1.0+galaxy0
    doc: Draw their motif, against the contexts that the scan tested
    in:
      drawn|sites: scan/sites
      contexts: scan/contexts
      reference|fasta: reference
    state:
      drawn: {kind: sites}
      reference: {source: history}
      logo: information
      by_base: false
      title: null
      format: png
      extras: [kmers]
      advanced: {flank: null, site_position: null, kmer_length: 3, no_correction: false, dpi: 200}
    position: {left: 600, top: 0}

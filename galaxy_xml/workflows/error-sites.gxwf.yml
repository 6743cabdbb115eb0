class: GalaxyWorkflow
label: "miscall: error sites and their motif"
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
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
outputs:
  sites: {outputSource: scan/sites}
  scan_report: {outputSource: scan/report}
  logo: {outputSource: draw/picture}
  kmers: {outputSource: draw/kmers}
steps:
  scan:
    tool_id: miscall_errorpair_scan
    doc: Find the error sites
    in:
      task|reads: reads
      reference|fasta: reference
    state:
      task: {kind: scan}
      reference: {source: history}
      extras: [report, contexts]
  draw:
    tool_id: miscall_motif_logo
    doc: Draw their motif, against the contexts that the scan tested
    in:
      sites: scan/sites
      contexts: scan/contexts
      reference|fasta: reference
    state:
      reference: {source: history}
      extras: [kmers]

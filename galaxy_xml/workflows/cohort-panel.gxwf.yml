class: GalaxyWorkflow
label: "miscall: a panel from many samples"
doc: >-
  Scans each sample in a job of its own, and gathers the counts into a panel of the instrument's error sites.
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
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
outputs:
  panel: {outputSource: gather/sites}
  report: {outputSource: gather/report}
  logos: {outputSource: draw/picture}
  motifs: {outputSource: draw/multiqc}
steps:
  scatter:
    tool_id: miscall_errorpair_scan
    doc: Count each sample
    in:
      task|reads: samples
      reference|fasta: reference
    state:
      task: {kind: scan, save_counts: true}
      reference: {source: history}
      extras: [multiqc]
  draw:
    tool_id: miscall_motif_logo
    doc: Draw each sample's motif
    in:
      sites: scatter/sites
      reference|fasta: reference
    state:
      reference: {source: history}
      extras: [multiqc]
  gather:
    tool_id: miscall_errorpair_scan
    doc: Merge the counts into a panel
    in:
      task|parts: scatter/counts
    state:
      task: {kind: panel, min_samples: 2}
      reference: {source: none}
      extras: [report]

class: GalaxyWorkflow
label: 'miscall: somatic variants of a tumour and its normal'
doc: >-
  Marks the variants that are errors, that the normal shows too, or that can't be told from noise.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  tumour:
    type: data
    format: [bam, unsorted.bam, cram, sam]
    doc: The tumour's aligned reads
    position: {left: 0, top: 0}
  normal:
    type: data
    format: [bam, unsorted.bam, cram, sam]
    # Optional, so that the form doesn't start with the tumour's reads here too.
    optional: true
    doc: Choose the normal's aligned reads
    position: {left: 0, top: 120}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
    position: {left: 0, top: 240}
  calls:
    type: data
    format: [vcf, vcf_bgzip, bcf]
    doc: Variants called from the tumour, alone or with the normal
    position: {left: 0, top: 360}
outputs:
  marked_calls: {outputSource: judge/judged}
  verdict: {outputSource: judge/verdict}
  report: {outputSource: judge/report}
steps:
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Judge the variants by both samples' reads
    in:
      reads: tumour
      tumour|normal: normal
      reference|fasta: reference
      candidates|sites: calls
    state:
      more: {kind: none}
      tumour: {kind: matched}
      reference: {source: history}
      candidates: {source: calls}
      primers: null
      classifier: {source: bundled, features: default, save_model: false}
      panel: null
      fdr: 0.05
      format: same
      drop_filtered: false
      extras: [verdict, report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}

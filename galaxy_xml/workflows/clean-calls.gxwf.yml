class: GalaxyWorkflow
label: 'miscall: clean variant calls'
doc: >-
  Learns the run's errors from its own reads, and marks the variants that are errors.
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
  calls:
    type: data
    format: [vcf, vcf_bgzip, bcf]
    doc: Variants called from these reads
    position: {left: 0, top: 240}
outputs:
  model: {outputSource: judge/trained_model}
  cleaned_calls: {outputSource: judge/judged}
  verdict: {outputSource: judge/verdict}
  report: {outputSource: judge/report}
steps:
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Learn this run's errors, and judge the variants
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: calls
    state:
      more: {kind: none}
      tumour: {kind: alone}
      reference: {source: history}
      candidates: {source: calls}
      primers: null
      classifier: {source: bundled, features: default, save_model: true}
      panel: null
      fdr: null
      format: same
      drop_filtered: false
      extras: [verdict, report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}

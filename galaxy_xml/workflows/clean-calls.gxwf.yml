class: GalaxyWorkflow
label: 'miscall: clean variant calls'
doc: >-
  Trains a model on the run's own overlapping mates, and marks the variants that are sequencing errors.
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
  model: {outputSource: train/trained_model}
  training_report: {outputSource: train/report}
  cleaned_calls: {outputSource: judge/judged}
  verdict: {outputSource: judge/verdict}
  report: {outputSource: judge/report}
steps:
  train:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Learn this run's errors
    in:
      reads: reads
      reference|fasta: reference
    state:
      reference: {source: history}
      candidates: {source: reads, min_alt_fraction: 0.1, min_alt_reads: 5}
      primers: null
      classifier: {source: train, features: default, labels: relaxed}
      panel: null
      fdr: null
      format: same
      extras: [report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Judge the variants by that model
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: calls
      classifier|model: train/trained_model
    state:
      reference: {source: history}
      candidates: {source: calls}
      primers: null
      classifier: {source: saved}
      panel: null
      fdr: null
      format: same
      extras: [verdict, report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 600, top: 0}

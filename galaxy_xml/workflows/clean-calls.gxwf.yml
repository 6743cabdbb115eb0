class: GalaxyWorkflow
label: "miscall: clean variant calls"
doc: >-
  Trains a model on the run's own overlapping mates, and marks the calls that are sequencing errors.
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
  calls:
    type: data
    format: [vcf, vcf_bgzip, bcf]
    doc: Variants called from these reads
outputs:
  model: {outputSource: train/trained_model}
  training_report: {outputSource: train/report}
  cleaned_calls: {outputSource: judge/judged}
  report: {outputSource: judge/report}
steps:
  train:
    tool_id: miscall_syscall_classify
    doc: Learn this run's errors
    in:
      reads: reads
      reference|fasta: reference
    state:
      reference: {source: history}
      candidates: {source: reads}
      classifier: {source: train}
      extras: [report]
  judge:
    tool_id: miscall_syscall_classify
    doc: Judge the calls by that model
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: calls
      classifier|model: train/trained_model
    state:
      reference: {source: history}
      candidates: {source: calls}
      classifier: {source: saved}
      extras: [report]

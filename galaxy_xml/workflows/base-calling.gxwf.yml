class: GalaxyWorkflow
label: "miscall: intensities to recalibrated FASTQ"
doc: >-
  Corrects raw intensities, calls their bases, and recalibrates the qualities on the reads that match the reference.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  intensities:
    type: data
    format: [tabular, txt, tar, tar.gz, zip, binary]
    doc: A run folder's archive, or one tile
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome of the sample or of a spike-in
outputs:
  fastq: {outputSource: recalibrate/new_fastq}
  calling_report: {outputSource: call/report}
  quality_report: {outputSource: learn/report}
steps:
  correct:
    tool_id: miscall_intensity_correct
    doc: Correct the intensities
    in:
      intensities: intensities
    state:
      extras: [summary]
  call:
    tool_id: miscall_svm_basecall
    doc: Call bases, and place the reads on the reference
    in:
      intensities: correct/corrected
      reference|fasta: reference
    state:
      reference: {source: history}
      extras: [report, placed_bam]
  learn:
    tool_id: miscall_qual_recalibrate
    doc: Measure how often each quality errs
    in:
      task|reads: call/placed_bam
      task|reference|fasta: reference
    state:
      task: {kind: learn, reference: {source: history}}
      extras: [report]
  recalibrate:
    tool_id: miscall_qual_recalibrate
    doc: Rewrite the qualities of all reads
    in:
      task|library|fastq: call/called
      task|use|model: learn/learned_model
    state:
      task: {kind: fastq, library: {layout: single}, use: {source: saved}}
      extras: [summary]

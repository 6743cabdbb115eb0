class: GalaxyWorkflow
label: 'miscall: clean an iVar table of amplicon reads'
doc: >-
  Judges each variant of iVar by the reads outside their primers, and leaves out the rows that are errors.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  reads:
    type: data
    format: [bam, unsorted.bam, cram, sam]
    doc: Aligned amplicon reads, with their primers trimmed or not
    position: {left: 0, top: 0}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
    position: {left: 0, top: 120}
  primers:
    type: data
    format: [bed, interval]
    doc: The primer scheme's BED file
    position: {left: 0, top: 240}
  ivar_table:
    type: data
    # A table without rows is "txt". Optional, so that the form doesn't start with the primers here.
    format: [tabular, tsv, csv, txt]
    optional: true
    doc: Choose the table that ivar variants wrote for these reads
    position: {left: 0, top: 360}
outputs:
  cleaned_table: {outputSource: judge/marked_table}
  verdict: {outputSource: judge/verdict}
  report: {outputSource: judge/report}
steps:
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Judge each row, and leave out the errors
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: ivar_table
      primers: primers
    state:
      more: {kind: none}
      tumour: {kind: alone}
      reference: {source: history}
      candidates: {source: table}
      classifier: {source: bundled, features: default, save_model: false}
      panel: null
      fdr: null
      format: same
      drop_filtered: true
      extras: [verdict, report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}

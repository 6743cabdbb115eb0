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
    format: [bed, interval, tabular]
    doc: The primer scheme's BED file
    position: {left: 0, top: 240}
  ivar_table:
    type: data
    format: [tabular]
    doc: The table that ivar variants wrote for these reads
    position: {left: 0, top: 360}
outputs:
  cleaned_table: {outputSource: keep/out_file1}
  marked_table: {outputSource: judge/marked_table}
  verdict: {outputSource: judge/verdict}
  report: {outputSource: judge/report}
steps:
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Add a verdict to each row
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: ivar_table
      primers: primers
    state:
      reference: {source: history}
      candidates: {source: table}
      classifier: {source: bundled, features: default}
      panel: null
      fdr: null
      format: same
      extras: [verdict, report]
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}
  keep:
    tool_id: Grep1
    tool_version: 1.0.4
    doc: Leave out the rows whose verdict is "error"
    in:
      input: judge/marked_table
    out:
      out_file1: {rename: iVar table without the errors}
    state: {invert: -v, pattern: \terror\t, keep_header: true}
    position: {left: 600, top: 0}

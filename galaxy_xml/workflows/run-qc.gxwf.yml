class: GalaxyWorkflow
label: 'miscall: check a run from FASTQ'
doc: >-
  Measures the instrument's errors in each sample, with no reference, and draws the sequence at which
  it errs.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  samples:
    type: collection
    collection_type: list:paired
    format: [fastqsanger, fastqsanger.gz]
    doc: A list of paired FASTQ files, as they came from the instrument
    position: {left: 0, top: 0}
outputs:
  verdicts: {outputSource: check/verdict}
  reports: {outputSource: check/report}
  multiqc_tables: {outputSource: check/multiqc}
  logos: {outputSource: draw/picture}
steps:
  check:
    tool_id: miscall_errorpair_scan_fastq
    tool_version: 0.1.0+galaxy0
    doc: Compare the mates where they overlap
    in:
      library|pair: samples
    state:
      library: {layout: paired}
      max_pairs: null
      extras: [verdict, report, multiqc]
    position: {left: 300, top: 0}
  draw:
    tool_id: miscall_motif_logo
    tool_version: 0.1.0+galaxy0
    doc: Draw the sequence at which the instrument errs
    in:
      drawn|sites: check/contexts
    state:
      drawn: {kind: sites}
      reference: {source: none}
      contexts: null
      logo: information
      by_base: false
      title: null
      format: png
      extras: null
      advanced: {flank: null, site_position: null, kmer_length: 3, no_correction: false, dpi: 200}
    position: {left: 600, top: 0}

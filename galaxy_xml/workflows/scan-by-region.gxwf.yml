class: GalaxyWorkflow
label: "miscall: one large sample, region by region"
doc: >-
  Scans each set of regions in a job of its own, and merges the counts into the result of a single pass.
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
  regions:
    type: collection
    collection_type: list
    format: [bed]
    doc: A BED file for each job; they must not overlap
outputs:
  sites: {outputSource: gather/sites}
  report: {outputSource: gather/report}
steps:
  scatter:
    tool_id: miscall_errorpair_scan
    doc: Count each set of regions
    in:
      task|reads: reads
      where|regions: regions
      reference|fasta: reference
    state:
      task: {kind: scan, save_counts: true}
      reference: {source: history}
      extras: [summary]
  gather:
    tool_id: miscall_errorpair_scan
    doc: Merge the counts and test them together
    in:
      task|parts: scatter/counts
    state:
      task: {kind: merge}
      reference: {source: none}
      extras: [report]

class: GalaxyWorkflow
label: 'miscall: one large sample, region by region'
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
    position: {left: 0, top: 0}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome that the reads were aligned to
    position: {left: 0, top: 120}
  regions:
    type: collection
    collection_type: list
    format: [bed, interval]
    doc: A BED file for each job; they must not overlap
    position: {left: 0, top: 240}
outputs:
  sites: {outputSource: gather/sites}
  verdict: {outputSource: gather/verdict}
  report: {outputSource: gather/report}
steps:
  scatter:
    tool_id: miscall_errorpair_scan
    tool_version: 0.1.0+galaxy0
    doc: Count each set of regions
    in:
      task|reads: reads
      where|regions: regions
      reference|fasta: reference
    state:
      task: {kind: scan, save_counts: true}
      reference: {source: history}
      primers: null
      mode: auto
      format: bed
      extras: [summary]
      where: {region: null, exclude: null}
      statistics: {'null': global, correction: bonferroni, alpha: 0.05, min_pairs: 10, min_calls: 10,
        min_fold: 5.0, min_rate: 0.01, error_rate: null}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 300, top: 0}
  gather:
    tool_id: miscall_errorpair_scan
    tool_version: 0.1.0+galaxy0
    doc: Merge the counts and test them together
    in:
      task|parts: scatter/counts
    state:
      task: {kind: merge, save_counts: false}
      reference: {source: none}
      primers: null
      mode: auto
      format: bed
      extras: [verdict, report]
      where: {region: null, regions: null, exclude: null}
      statistics: {'null': global, correction: bonferroni, alpha: 0.05, min_pairs: 10, min_calls: 10,
        min_fold: 5.0, min_rate: 0.01, error_rate: null}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 600, top: 0}

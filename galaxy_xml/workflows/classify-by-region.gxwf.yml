class: GalaxyWorkflow
label: 'miscall: clean a large VCF, region by region'
doc: >-
  Judges each region of a VCF in a job of its own, and joins them. The verdicts are those of one job.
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
    format: [vcf, vcf_bgzip]
    doc: Variants called from these reads
    position: {left: 0, top: 240}
  regions:
    type: int
    default: 10
    doc: The number of regions, and so of jobs
    position: {left: 0, top: 360}
outputs:
  marked_calls: {outputSource: join/joined}
steps:
  split:
    tool_id: miscall_vcf_regions
    tool_version: 0.1.0+galaxy0
    doc: Make a collection of regions
    in:
      task|calls: calls
      task|count: regions
    out:
      header: {hide: true}
      regions: {hide: true}
    state:
      task: {kind: split}
    position: {left: 300, top: 0}
  learn:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Learn the run's errors once
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: split/header
    out:
      judged: {hide: true}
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
      extras: null
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 600, top: 0}
  judge:
    tool_id: miscall_syscall_classify
    tool_version: 0.1.0+galaxy0
    doc: Judge each region by that model
    in:
      reads: reads
      reference|fasta: reference
      candidates|sites: split/regions
      classifier|model: learn/trained_model
    out:
      judged: {hide: true}
    state:
      more: {kind: none}
      tumour: {kind: alone}
      reference: {source: history}
      candidates: {source: calls}
      primers: null
      classifier: {source: saved}
      panel: null
      fdr: null
      format: same
      drop_filtered: false
      extras: null
      advanced: {threshold: 0.5, with_features: false, sample: null, seed: 0}
      read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
    position: {left: 900, top: 0}
  join:
    tool_id: miscall_vcf_regions
    tool_version: 0.1.0+galaxy0
    doc: Join the regions
    in:
      task|parts: judge/judged
    state:
      task: {kind: join}
    position: {left: 1200, top: 0}

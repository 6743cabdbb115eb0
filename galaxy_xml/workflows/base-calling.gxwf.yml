class: GalaxyWorkflow
label: 'miscall: intensities to recalibrated FASTQ'
doc: >-
  Corrects raw intensities, calls their bases, and recalibrates the qualities on the reads that match
  the reference.
license: MIT
creator:
  - class: Organization
    name: The miscall project
inputs:
  intensities:
    type: data
    format: [tabular, txt, tar, tar.gz, zip, binary]
    doc: A run folder's archive, or one tile
    position: {left: 0, top: 0}
  reference:
    type: data
    format: [fasta, fasta.gz]
    doc: The genome of the sample or of a spike-in
    position: {left: 0, top: 120}
outputs:
  fastq: {outputSource: recalibrate/new_fastq}
  verdict: {outputSource: call/verdict}
  calling_report: {outputSource: call/report}
  quality_report: {outputSource: learn/report}
steps:
  correct:
    tool_id: miscall_intensity_correct
    tool_version: 0.1.0+galaxy0
    doc: Correct the intensities
    in:
      intensities: intensities
    state:
      first_field: unused
      layout: {read_structure: null, lanes: null, tiles: null, passed_only: false, positions: null, 
          pass_flags: null}
      model: full
      format: binary
      extras: [summary]
      steps: {crosstalk: true, dephasing: true, position: true, prephasing: true, accumulation: true,
        decay: true, repair: true}
    position: {left: 300, top: 0}
  call:
    tool_id: miscall_svm_basecall
    tool_version: 0.1.0+galaxy0
    doc: Call bases, and place the reads on the reference
    in:
      intensities: correct/corrected
      reference|fasta: reference
    state:
      first_field: unused
      layout: {read_structure: null, lanes: null, tiles: null, passed_only: false, positions: null, 
          pass_flags: null}
      reference: {source: history}
      caller: {method: auto}
      format: fastq.gz
      extras: [verdict, report, placed_bam]
      training: {calls: null, max_mismatches: 5, train_clusters: 60000, train_tiles: 10, seed: 0}
    position: {left: 600, top: 0}
  learn:
    tool_id: miscall_qual_recalibrate
    tool_version: 0.1.0+galaxy0
    doc: Measure how often each quality errs
    in:
      task|reads: call/placed_bam
      task|reference|fasta: reference
    state:
      task:
        kind: learn
        reference: {source: history}
        primers: null
        variants: {known_sites: null, control: false, control_contig: null}
        read_filter: {min_mapq: 20, min_baseq: 0, keep_duplicates: false}
      extras: [report]
    position: {left: 900, top: 0}
  recalibrate:
    tool_id: miscall_qual_recalibrate
    tool_version: 0.1.0+galaxy0
    doc: Rewrite the qualities of all reads
    in:
      task|library|fastq: call/called
      task|use|model: learn/learned_model
    state:
      task:
        kind: fastq
        library: {layout: single, read_number: titles}
        use: {source: saved}
        writing: {bins: null, read_group: null, force: false}
      extras: [summary]
    position: {left: 1200, top: 0}

- doc: Planted errors are marked, and planted variants pass
  job:
    reads: {class: File, path: ../test-data/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
    calls: {class: File, path: ../test-data/calls.vcf, filetype: vcf}
  outputs:
    model:
      asserts:
        has_text: {text: overlapping mates}
    cleaned_calls:
      asserts:
        - {that: has_line_matching, expression: 'chr.*\tSystematicError\t.*', min: 75, max: 80}
        - {that: has_line_matching, expression: 'chr.*\tPASS\t.*', min: 115}

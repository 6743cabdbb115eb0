- doc: The planted error at 158 is marked, and the planted variant at 70 passes
  job:
    reads: {class: File, path: ../test-data/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
    calls: {class: File, path: ../test-data/calls.vcf, filetype: vcf}
  outputs:
    model:
      asserts:
        has_text: {text: sample1}
    cleaned_calls:
      asserts:
        - {that: has_line_matching, expression: 'chr1\t158\t.*\tSystematicError\t.*'}
        - {that: has_line_matching, expression: 'chr1\t70\t.*\tPASS\t.*'}

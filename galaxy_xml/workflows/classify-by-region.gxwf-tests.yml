- doc: Each record comes back once, judged. The browser check compares the verdicts with one job's
  job:
    reads: {class: File, path: ../test-data/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
    calls: {class: File, path: ../test-data/calls.vcf, filetype: vcf}
    regions: 2
  outputs:
    marked_calls:
      asserts:
        - {that: has_text, text: '#CHROM', n: 1}
        - {that: has_line_matching, expression: 'chr.*SYSCALL=.*', n: 194}
        - {that: has_line_matching, expression: 'chr1\t158\t.*\tSystematicError\t.*'}

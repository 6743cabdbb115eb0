- doc: The planted error at 643 goes, and the planted variants at 189 and 884 stay
  job:
    reads: {class: File, path: ../test-data/amplicons/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/amplicons/ref.fa, filetype: fasta}
    primers: {class: File, path: ../test-data/amplicons/primers.bed, filetype: bed}
    ivar_table: {class: File, path: ../test-data/amplicons/ivar.tsv, filetype: tabular}
  outputs:
    marked_table:
      asserts:
        - {that: has_n_lines, n: 19}
        - {that: has_line_matching, expression: 'chr1\t643\t.*\terror\t.*'}
    cleaned_table:
      asserts:
        - {that: has_text, text: ALT_FREQ}
        - {that: has_line_matching, expression: 'chr1\t(189|884)\t.*', n: 2}
        - {that: has_line_matching, expression: 'chr1\t643\t.*', negate: true}

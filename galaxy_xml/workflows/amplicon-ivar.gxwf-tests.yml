- doc: Also in a CSV, the planted error at 643 goes, and the planted variants at 189 and 884 stay
  job:
    reads: {class: File, path: ../test-data/amplicons/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/amplicons/ref.fa, filetype: fasta}
    primers: {class: File, path: ../test-data/amplicons/primers.bed, filetype: bed}
    ivar_table: {class: File, path: ivar.csv, filetype: csv}
  outputs:
    cleaned_table:
      asserts:
        - {that: has_line_matching, expression: 'REGION,.*,ALT_FREQ,.*,verdict,.*'}
        - {that: has_line_matching, expression: 'chr1,(189|884),.*', n: 2}
        - {that: has_line_matching, expression: 'chr1,643,.*', negate: true}

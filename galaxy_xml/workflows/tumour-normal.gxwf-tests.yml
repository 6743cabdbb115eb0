- doc: Planted somatic variants pass, inherited ones are in the normal, and damage is marked
  job:
    tumour: {class: File, path: ../test-data/tumour/reads.bam, filetype: bam}
    normal: {class: File, path: ../test-data/tumour/normal.bam, filetype: bam}
    reference: {class: File, path: ../test-data/tumour/ref.fa, filetype: fasta}
    calls: {class: File, path: ../test-data/tumour/calls.vcf, filetype: vcf}
  outputs:
    marked_calls:
      asserts:
        - {that: has_line_matching, expression: 'chr1\t(426|819|3822)\t.*\tPASS\t.*', n: 3}
        - {that: has_line_matching, expression: 'chr1\t(146|502)\t.*\tInNormal\t.*', n: 2}
        - {that: has_line_matching, expression: 'chr1\t1726\t.*\tSystematicError.*=damage.*'}

- doc: Two samples share their error sites. Each has its name in the collection, which stays text
  job:
    samples:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: first, path: ../test-data/reads.bam, filetype: bam}
        - class: File
          identifier: it's "my" $(echo second) run
          path: ../test-data/sample2.bam
          filetype: bam
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
  outputs:
    panel:
      asserts:
        has_line_matching: {expression: 'chr.*\tGGT>G\t\d+\t[+-]\t2\t2\t.*', min: 60, max: 80}
    report:
      asserts:
        - {that: has_text, text: '>first<'}
        - {that: has_text, text: '$(echo second) run<'}
        - {that: not_has_text, text: sample1}
    motifs:
      element_tests:
        it's "my" $(echo second) run:
          asserts:
            - {that: has_line_matching, expression: '.*\(echo second\) run\t\d+\tGGT\t.*'}

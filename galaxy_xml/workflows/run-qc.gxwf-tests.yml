- doc: A sample keeps its name, and gets a verdict and a logo
  job:
    samples:
      class: Collection
      collection_type: list:paired
      elements:
        - class: Collection
          type: paired
          identifier: liver.1
          elements:
            - {class: File, identifier: forward, path: ../test-data/pairs_R1.fastq, filetype: fastqsanger}
            - {class: File, identifier: reverse, path: ../test-data/pairs_R2.fastq, filetype: fastqsanger}
  outputs:
    multiqc_tables:
      element_tests:
        liver.1:
          asserts:
            has_line_matching: {expression: 'liver\.1\t[\d.]+\t.*'}
    verdicts:
      element_tests:
        liver.1:
          asserts:
            has_image_height: {min: 600}
    logos:
      element_tests:
        liver.1:
          asserts:
            has_image_width: {min: 300}

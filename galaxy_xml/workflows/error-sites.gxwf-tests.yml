- doc: The 80 planted GGT>G sites give their motif
  job:
    reads: {class: File, path: ../test-data/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
  outputs:
    sites:
      asserts:
        has_text: {text: "GGT>G", min: 75, max: 80}
    scan_report:
      asserts:
        has_text: {text: GGT}
    logo:
      asserts:
        has_image_width: {min: 500}
    kmers:
      asserts:
        has_line_matching: {expression: 'GGT\t(7[5-9]|80)\t.*'}

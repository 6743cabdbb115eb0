- doc: Every cluster comes out, and the first has its true bases
  job:
    intensities: {class: File, path: ../test-data/intensities/s_1_0001_int.txt, filetype: tabular}
    reference: {class: File, path: ../test-data/intensities/genome.fa, filetype: fasta}
  outputs:
    fastq:
      decompress: true
      asserts:
        has_n_lines: {n: 4800}
        has_line: {line: CAACGAGGCTTACGGATATTAAGCCTCCTGTT}
    quality_report:
      asserts:
        has_text: {text: "data:image/png"}

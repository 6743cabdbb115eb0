- doc: Two shards that split a contig give the sites of the whole genome
  job:
    reads: {class: File, path: ../test-data/reads.bam, filetype: bam}
    reference: {class: File, path: ../test-data/ref.fa, filetype: fasta}
    regions:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: first, path: first-shard.bed, filetype: bed}
        - {class: File, identifier: second, path: second-shard.bed, filetype: bed}
  outputs:
    sites:
      asserts:
        has_text: {text: "GGT>G", min: 75, max: 80}

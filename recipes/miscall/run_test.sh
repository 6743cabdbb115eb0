#!/usr/bin/env bash
# Each tool does real work on simulated data, and must find what was planted.
set -euxo pipefail

python -m miscall.simulate test-data data

errorpair-scan -r data/ref.fa data/reads.cram --report scan.html |
    motif-logo -r data/ref.fa -o logo.png --summary logo.json
grep -q '"top_kmer": "GGT"' logo.json
grep -q 'reads GGT as GGG' scan.html

# With the bundled model. 80 error sites were planted.
syscall-classify -r data/ref.fa --sites data/calls.vcf data/reads.bam > clean.vcf
errors=$(grep -v '^#' clean.vcf | grep -c SystematicError)
test "$errors" -ge 70
test "$errors" -le 80

# The simulated qualities are too high by about 4.5 Phred.
qual-recalibrate -r data/ref.fa data/reads.bam -o new.bam --save-model model.json --summary new.json
grep -q '[345]\.[0-9] Phred too high' new.json
qual-recalibrate --model model.json < data/reads.fastq > new.fastq
test "$(wc -l < new.fastq)" -eq "$(wc -l < data/reads.fastq)"

# Of 1,200 clusters, most are called without an error.
intensity-correct data/intensities/s_1_0001_int.txt |
    svm-basecall -r data/intensities/genome.fa --method svm > called.fastq
test "$(grep -cxFf data/intensities/truth.txt called.fastq)" -ge 700

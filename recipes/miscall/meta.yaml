{% set name = "miscall" %}
{% set version = "0.1.0" %}

package:
  name: {{ name }}
  version: {{ version }}

# miscall has no public address yet. The url, the sha256 and the home below are placeholders
# until the first release; see docs/release.md.
source:
  url: https://example.org/miscall/miscall-{{ version }}.tar.gz
  sha256: "0000000000000000000000000000000000000000000000000000000000000000"

build:
  number: 0
  skip: true  # [py < 311]
  script: {{ PYTHON }} -m pip install . --no-deps --no-build-isolation --no-cache-dir -vv
  entry_points:
    - errorpair-scan = miscall_tools.errorpair_scan:main
    - intensity-correct = miscall_tools.intensity_correct:main
    - motif-logo = miscall_tools.motif_logo:main
    - qual-recalibrate = miscall_tools.qual_recalibrate:main
    - svm-basecall = miscall_tools.svm_basecall:main
    - syscall-classify = miscall_tools.syscall_classify:main
  run_exports:
    - {{ pin_subpackage(name, max_pin="x.x") }}

requirements:
  build:
    - {{ compiler('c') }}
    - {{ stdlib('c') }}
  host:
    - python
    - pip
    - setuptools >=77
    - cython >=3.1
  run:
    - python
    - biopython >=1.85
    - jinja2 >=3.1
    - logomaker >=0.8.6
    - matplotlib-base >=3.8
    - numpy >=2.0
    - pandas >=2.2
    - pysam >=0.24
    - python-isal >=1.6
    - python-zlib-ng >=0.5
    - scikit-learn >=1.5
    - scipy >=1.13
    - threadpoolctl >=3.5
    - tqdm >=4.66

# run_test.sh puts each tool to work on simulated data.
test:
  imports:
    - miscall.alignments
  commands:
    - errorpair-scan --help
    - intensity-correct --help
    - motif-logo --help
    - qual-recalibrate --help
    - svm-basecall --help
    - syscall-classify --help

about:
  home: https://example.org/miscall
  license: MIT
  license_family: MIT
  license_file: LICENSE
  summary: Find, explain and correct Illumina sequencing errors, from raw intensities to variant calls

extra:
  additional-platforms:
    - linux-aarch64
    - osx-arm64

PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')

.PHONY: demo test test-slow lint test-data galaxy galaxy-test conda-test install-test \
	multiqc-test sanitizer-test clean

demo: .venv/built
	mkdir -p demo
	$(BIN)/errorpair-scan -r test-data/ref.fa test-data/reads.bam --report demo/report.html \
		| tee demo/sites.bed | $(BIN)/motif-logo -r test-data/ref.fa -o demo/logo.png
	@echo "Open demo/logo.png and demo/report.html"

test: .venv/built
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow"

test-slow: .venv/built
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

lint: .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-data: .venv/built
	$(BIN)/python -m miscall.simulate test-data test-data

galaxy: .venv/built
	.ci/galaxy serve

galaxy-test: .venv/built
	.ci/galaxy test

conda-test: .venv/built
	.ci/conda

install-test: .venv/built
	.ci/installs

multiqc-test: .venv/built
	.ci/multiqc

sanitizer-test: .venv/built
	.ci/sanitizer

clean:
	rm -rf .venv build demo dist
	find src -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src tools
	touch $@

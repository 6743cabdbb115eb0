"""Benchmarks; run one as `python -m benchmarks.NAME` from the checkout."""

"""Measurements of the fuzzer itself. Each module is run with `python -m benchmarks.NAME`."""

"""Fixes for Inductor, which turns graphs into kernels."""

"""Triton kernels and custom operators: how they are written, tuned and launched.

`launches` puts a kernel together from the other modules. `buffers` and `plugin_calls` stand alone.
"""

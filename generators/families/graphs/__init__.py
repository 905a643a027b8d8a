"""Programs round a tensor graph: its steps, its backward pass and the modes that it runs under.

The lines of a graph come from `generators.tensors`.
"""

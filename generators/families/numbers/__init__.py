"""Python numbers in the trace: their sources, such as `.item()`, and their uses in tensor code."""

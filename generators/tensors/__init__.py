"""Tensor graphs, grown line by line: propose a line, run it eagerly, keep it if it is sound.

`operators/` holds the rules that propose lines, with the help of `proposal`. `graph` runs each
line, `numerics` judges its rounding, and `growth` repeats that. Only those last three import torch.
"""

"""The half of the oracles that runs in the target's interpreter and imports its torch.

It may import only the standard library, torch, Triton and NumPy.
"""

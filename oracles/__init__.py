"""Judges cases: eager against compiled, in workers of the target's own interpreter.

The modules here are the values and file formats that the controller and the workers share, and
never import torch. The folders may import only the standard library, torch, Triton and NumPy.
"""

"""The emulated device: Triton kernels compiled to TTIR for sm_90, then run with NumPy.

Dynamo, AOTAutograd, Inductor's Triton code generation, its launchers and Triton's front end all
stay real. Running TTIR rather than Triton's Python interpreter means that every value has the
type the compiler gave it, and that `triton.language` is never patched.
"""

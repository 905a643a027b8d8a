"""Judges cases: eager against compiled, in workers of the target's own interpreter.

The modules here run in the controller and never import torch. `worker`, `emulator` and `fixes` run
in the target.
"""

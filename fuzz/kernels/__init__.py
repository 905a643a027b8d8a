"""Looks for faults in the operations of a plugin file themselves, with no `torch.compile`."""

"""State that compiled code reads or writes, and that changes between calls. It tests guards."""

"""The values that the stages hand to one another, and a bug's identity. Nothing here runs a case."""

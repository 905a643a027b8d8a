"""The values that the stages hand to one another. Nothing here runs a case."""

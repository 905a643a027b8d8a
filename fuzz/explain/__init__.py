"""Says where a failure arises and why, by running its case again with parts of the compiler off."""

from fuzz.explain.cure import find_cause, is_cured
from fuzz.explain.explanation import explain

__all__ = ["explain", "find_cause", "is_cured"]

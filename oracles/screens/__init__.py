"""Runs single stages of the compiler on real tensors, against eager mode, with no compile.

A screen only points at suspects, which a real compile then judges. So it may be approximate, and
it skips what it cannot do.
"""

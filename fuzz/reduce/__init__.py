"""Shrinks a failing case: first the program's features, then its steps, then the source.

The order follows cost and safety. A muted feature removes the most for one compile, and leaves a
program that is valid by construction. Steps keep whole statements intact. Edits to the source can
do anything, so they come last, when a compile is cheapest and little is left to break.
"""

"""Turns a valid case into other valid cases, by edits of its syntax tree.

A rewrite need not keep the meaning of the case, since both sides run the new one. It is kept if
eager mode runs the result, with no hazard and no launch of a kernel that the original lacks. Like
the growing of tensor graphs, all this happens where the target's torch is.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Leads:
    """What steers the rewrites: the suggestions of an aim, if there is one, and the target."""

    operators: Sequence[str] = ()
    words: Sequence[str] = ()
    numbers: Sequence[int] = ()
    options: Sequence[str] = ()
    backend: str = ""
    """If given, every program goes to this back end."""
    lines: Sequence[str] = ()
    """The text of the case's lines that lead to the aim. These say more than the operators."""
    device: str = "emulated"
    """The target's, as `--device` names it. Only options that can act there are added."""

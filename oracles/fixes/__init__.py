"""The fixed implementation: the three founding fixes as run-time patches that can be taken off.

Each module says which torch versions need it, and has two functions: `lacking()` looks at the
installed torch, and `replacements()` lists the attributes to swap.
"""

import contextlib
from collections.abc import Iterable, Iterator
from unittest import mock

from oracles.fixes import prune_configs_reuse, unbacked_float_argument, wrapper_attributes

_FIXES = {
    "prune-configs-reuse": prune_configs_reuse,
    "unbacked-float-argument": unbacked_float_argument,
    "wrapper-attributes": wrapper_attributes,
}


def lacking() -> list[str]:
    """The names of the fixes that this torch does not have."""
    return [name for name, fix in _FIXES.items() if fix.lacking()]


@contextlib.contextmanager
def applied(names: Iterable[str]) -> Iterator[None]:
    """Run a block with the named fixes in place."""
    with contextlib.ExitStack() as stack:
        for name in names:
            for owner, attribute, value in _FIXES[name].replacements():
                stack.enter_context(mock.patch.object(owner, attribute, value))
        yield

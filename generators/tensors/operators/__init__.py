"""The rules. Every module here is imported, so a new file needs no other change.

A rule's weight is relative to the others of its group, and follows how often models use it.
"""

import importlib
import pkgutil

import generators.tensors.holes  # noqa: F401 - registers the holes

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

"""The fixes, in one module for each part of torch. Every module here is imported."""

import importlib
import pkgutil

from oracles.fixes.fix import FIXES

__all__ = ["FIXES"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

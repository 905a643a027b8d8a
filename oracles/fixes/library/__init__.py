"""The fixes, in one module for each part of torch. Every module below this one is imported."""

import importlib
import pkgutil

from oracles.fixes.fix import FIXES

__all__ = ["FIXES"]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

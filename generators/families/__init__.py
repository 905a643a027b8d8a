"""The features, in a folder for each subject. The modules beside the folders serve several.

Every module here is imported, at any depth, so a new file needs no other change.
"""

import importlib
from pathlib import Path

_HERE = Path(__file__).parent

# Not `pkgutil.walk_packages`, which passes over a folder that has no `__init__.py`.
for _path in sorted(_HERE.rglob("*.py")):
    _parts = _path.relative_to(_HERE).with_suffix("").parts
    if _path.stem != "__init__" and not any(part.startswith(".") for part in _parts):
        importlib.import_module(".".join([__name__, *_parts]))

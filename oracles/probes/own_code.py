"""Which files are the user's own: the patches of a target, its back end, and a script's project."""

import functools
import os
import sys
import types
from collections.abc import Iterable
from pathlib import Path

from oracles.target import SetupError

_NEVER_USERS = "os", "oracles", "torch", "triton"

working_folder = os.getcwd()
"""The command's. A worker runs in a folder of its own."""
patches: list[str] = []
diffs: list[str] = []
backends: list[str] = []
"""The file of each back end that was loaded, or the folder of its package."""


def import_from_working_folder() -> None:
    """It comes last, so that a checkout of torch there cannot take the place of the target's."""
    if working_folder not in sys.path:
        sys.path.append(working_folder)


def run_patches(paths: Iterable[str]) -> None:
    """Run each Python patch as a module of its own. Raises `SetupError` if one fails."""
    for path in paths:
        name = f"fuzz_patch_{len(patches)}"
        patches.append(path)
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = path
        try:
            exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
        except BaseException as error:
            raise SetupError(f"the patch {path} raised {error!r}") from None


@functools.cache
def is_users(file: str) -> bool:
    """Whether a source file is no part of Python, of an installed package, or of this one."""
    homes = [getattr(sys.modules.get(name), "__file__", None) for name in _NEVER_USERS]
    is_theirs = file.startswith(tuple(f"{os.path.dirname(home)}/" for home in homes if home))
    return os.path.isabs(file) and not (is_theirs or "-packages/" in file)


def has(file: str) -> bool:
    return file in patches or is_of_a_backend(file)


def is_of_a_backend(file: str) -> bool:
    return file.startswith(tuple(backends))


def short_name(file: str) -> str:
    """From its package on, or from the working folder, or else its last part."""
    homes = [os.path.dirname(root.rstrip("/")) for root in backends if file.startswith(root)]
    homes += [working_folder] * file.startswith(f"{working_folder}/")
    return os.path.relpath(file, homes[0]) if homes else os.path.basename(file)

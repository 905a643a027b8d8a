"""Which files are the user's own: the Python patches of a target, and its back end."""

import os
import sys

working_folder = os.getcwd()
"""The command's. A worker runs in a folder of its own."""
patches: list[str] = []
backends: list[str] = []
"""The file of each back end that was loaded, or the folder of its package."""


def import_from_working_folder() -> None:
    """It comes last, so that a checkout of torch there cannot take the place of the target's."""
    if working_folder not in sys.path:
        sys.path.append(working_folder)


def has(file: str) -> bool:
    return file in patches or is_of_a_backend(file)


def is_of_a_backend(file: str) -> bool:
    return file.startswith(tuple(backends))


def short_name(file: str) -> str:
    """From its package on, or from the working folder, or else its last part."""
    homes = [os.path.dirname(root.rstrip("/")) for root in backends if file.startswith(root)]
    homes += [working_folder] * file.startswith(f"{working_folder}/")
    return os.path.relpath(file, homes[0]) if homes else os.path.basename(file)

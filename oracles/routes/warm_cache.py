"""The route of `torch.compile` on caches that a near twin of the case has filled.

The twin runs first, in a process of its own, and leaves its caches in a folder. Each compiled side
of the case then starts from those. Uses the layout of Inductor's cache folder (torch 2.9 to 2.16).
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import torch

from oracles.routes.torch_compile import TorchCompile

_GRAPHS = "fxgraph", "aotautograd"
"""The caches that are found by a key. Built kernels are found by their source."""
_ARTIFACTS = "artifacts"


class WarmCache(TorchCompile):
    """With the hint `artifacts`, the caches travel through `save_cache_artifacts`."""

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        left, own = Path(self.twin_folder), Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
        with super().installed():
            if (left / _ARTIFACTS).exists():
                torch.compiler.load_cache_artifacts((left / _ARTIFACTS).read_bytes())
            _copy_graphs(left, own)
            yield


class Twin(TorchCompile):
    """The twin's one compiled side. What it has compiled is kept, even if it then raises."""

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        left, own = Path(self.twin_folder), Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
        with super().installed():
            try:
                yield
            finally:
                if not self.hints.artifacts:
                    _copy_graphs(own, left)
                elif saved := torch.compiler.save_cache_artifacts():
                    (left / _ARTIFACTS).write_bytes(saved[0])


def _copy_graphs(source: Path, target: Path) -> None:
    for name in _GRAPHS:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, dirs_exist_ok=True)

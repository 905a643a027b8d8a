"""What is under test: an interpreter, a device and a list of patches."""

import enum
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oracles.diffs import is_diff

LINUX_ONLY = "compile-fuzz runs programs on Linux only; use a Linux container, or WSL on Windows"

TORCH_BACKENDS = "eager", "aot_eager", "inductor"
PLAIN_AOT = "aot_eager_as_built_on"
"""`aot_autograd` with its defaults, as other back ends use it. `aot_eager` changes some of them."""
STOCK_BACKENDS = *TORCH_BACKENDS, PLAIN_AOT


class SetupError(Exception):
    """A target cannot run at all. The message is one line that names the cause."""


class Device(str, enum.Enum):
    """Where compiled code runs. `AUTO` is `CUDA` if the target has a GPU, else `EMULATED`."""

    AUTO = "auto"
    CUDA = "cuda"
    EMULATED = "emulated"
    CPU = "cpu"


@dataclass(frozen=True)
class Target:
    """An interpreter whose torch is tested, on a device."""

    python: str = sys.executable
    device: Device = Device.AUTO
    patches: tuple[Path, ...] = ()
    """Diffs, which apply before torch is imported, and Python files, which each worker runs."""
    backend: str = ""
    """A registered name or `MODULE:FUNCTION`, to take the place of those that cases name."""

    @property
    def has_own_backend(self) -> bool:
        return self.backend not in ("", *TORCH_BACKENDS)

    @property
    def is_changed(self) -> bool:
        """Whether it has code that the same torch as installed lacks."""
        return bool(self.patches) or self.has_own_backend

    @property
    def diffs(self) -> tuple[Path, ...]:
        return tuple(filter(is_diff, self.patches))


@dataclass(frozen=True)
class Aimed:
    """What a campaign asks its target to aim at. The lines of the target's diffs count too."""

    asked: tuple[str, ...] = ()
    """Each as `--aim` takes it."""
    reference: str = ""
    """The interpreter that `changes` are counted from."""


@dataclass(frozen=True)
class Build:
    """What a started target turned out to be."""

    torch: str
    triton: str
    python: str
    device: Device
    fixes: tuple[str, ...]
    """The built-in fixes that this torch needs and can take."""
    gpu_memory: int | None = None
    """Free bytes over its visible GPUs, if that is known."""
    left_out: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The other fixes, each with the reason."""

    @property
    def release(self) -> str:
        """The version without its hardware, as in `+cu130`. A source build keeps its `+git`."""
        return re.sub(r"\+(cpu|xpu|cu\d+|rocm[\d.]*\d)(\.cxx11\.abi)?$", "", self.torch)

    def __str__(self) -> str:
        return f"torch {self.torch}, Triton {self.triton}, Python {self.python}"

"""Plugs the emulator into Triton as the back end "cpu", and points Inductor at it.

Uses Triton's back end and driver interfaces (3.5 to 3.9), and `torch.utils._triton` (2.9 to 2.16).
"""

import functools
import linecache
import math
import operator
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import triton
from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.compiler import CUDABackend

from oracles.emulator import gpu_paths, scalars, templates
from oracles.emulator.errors import EmulatorLimit, KernelFault, OffsetOverflow, OutOfBounds
from oracles.emulator.limits import install as install_limits
from oracles.emulator.limits import limits
from oracles.emulator.machine import Machine
from oracles.emulator.memory import Descriptor, Memory
from oracles.emulator.numbers import convert
from oracles.emulator.sampling import sampling
from oracles.worker.settings import set_default

_TARGET = GPUTarget("cpu", 90, 32)


class Compiler(CUDABackend):  # type: ignore[misc]
    """NVIDIA's compiler for sm_90, stopped after TTIR."""

    def __init__(self, target: GPUTarget) -> None:
        super().__init__(_TARGET)
        self.binary_ext = "ttir"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "cpu")

    def hash(self) -> str:
        return "emulated"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        def make_ttir(module: Any, metadata: dict[str, Any]) -> str:
            text = str(self.make_ttir(module, metadata, options, _TARGET.arch))
            metadata.update(name=re.findall(r'public @"?([^("]+)', text)[0], shared=0)
            metadata.setdefault("cluster_dims", (1, 1, 1))
            return text

        stages["ttir"] = make_ttir


class Launcher:
    """Converts arguments as the CUDA launcher does, and runs the kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._types = tuple(source.signature.values())
        self._code = source.fn.fn.__code__

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, x: int, y: int, z: int, stream: int, text: str, *rest: Any) -> None:
        arguments = rest[4:]  # after the metadata and the hooks
        if len(arguments) != len(self._types):
            raise TypeError(
                f"the launcher takes {len(self._types)} arguments, not {len(arguments)}"
            )
        memory = Memory()
        grid = operator.index(x), operator.index(y), operator.index(z)
        started = time.monotonic()
        try:
            values = list(_lower(self._types, arguments, memory))
            deadline = started + limits.launch_seconds
            _run(text, grid, values, memory, deadline)
        except OutOfBounds as access:
            place = self._place(access.line)
            if sampling.wrapped:
                wraps = f"a number wraps ({self._place(sampling.wrapped.line)})"
                where = "there" if sampling.wrapped.line == access.line else f"({place})"
                raise OffsetOverflow(f"{wraps}, and a {access} goes astray {where}") from None
            raise KernelFault(f"a kernel made an out-of-bounds {access} ({place})") from None
        except EmulatorLimit as limit:
            limits.meet(str(limit))
        finally:
            limits.spent_seconds += time.monotonic() - started

    def _place(self, line: int | None) -> str:
        if line is None:
            return f"in {self._code.co_name}"
        text = linecache.getline(self._code.co_filename, line).strip()
        return f"in {self._code.co_name}, line {line}: {text}"


_machine = functools.lru_cache(64)(Machine)


def _run(
    text: str, grid: tuple[int, int, int], values: list[Any], memory: Memory, deadline: float
) -> None:
    try:
        _machine(text).launch(grid, values, memory, deadline)
    except (KernelFault, EmulatorLimit, OutOfBounds):
        raise
    except Exception as error:  # valid TTIR raises nothing else, so this is the emulator's fault
        raise EmulatorLimit(f"the emulator failed on this kernel: {error!r}") from error


def _lower(kind: Any, argument: Any, memory: Memory) -> Iterator[Any]:
    """The TTIR parameters that one Python argument turns into."""
    if isinstance(kind, tuple):
        for part, value in zip(kind, argument, strict=True):
            yield from _lower(part, value, memory)
    elif kind.startswith("*"):
        yield memory.map(argument)
    elif kind.startswith("tensordesc"):
        shape, strides = list(argument.shape), list(argument.strides)
        padding = math.nan if getattr(argument, "padding", None) == "nan" else 0.0
        yield Descriptor(memory.map(argument.base), shape, strides, padding)
        yield from (np.asarray(size, np.int32) for size in shape)
        yield from (np.asarray(stride, np.int64) for stride in strides)
    elif kind.startswith(("fp", "bf")):
        yield convert(float(argument), kind.replace("fp", "f"))
    elif kind != "constexpr":
        if kind == "i64" and not -(2**63) <= operator.index(argument) < 2**63:
            raise OverflowError("int too big to convert")
        yield convert(np.asarray(operator.index(argument) % 2**64, np.uint64), f"i{kind[1:]}")


class Utilities:
    """What Triton asks of a driver when it loads a kernel. The loaded function is its text."""

    def load_binary(self, name: str, binary: bytes, shared: int, device: int) -> tuple[Any, ...]:
        return name, binary.decode(), 0, 0, 1024

    def unload_module(self, module: str) -> None:
        """Nothing was allocated for the module."""

    def get_device_properties(self, device: int) -> dict[str, int]:
        return {"max_shared_mem": 232448, "multiprocessor_count": 132}


class Driver(DriverBase):  # type: ignore[misc]
    """One device, with one stream."""

    launcher_cls = Launcher
    utils = Utilities()

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        limits.meet("C++ wrappers are not emulated")

    def get_current_target(self) -> GPUTarget:
        return _TARGET

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cpu")

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_benchmarker(self) -> Callable[..., list[float]]:
        def launch_once(kernel_call: Callable[[], None], **options: Any) -> list[float]:
            kernel_call()
            return [1.0, 1.0, 1.0]

        return launch_once


def install() -> None:
    """Make CPU tensors go through Triton, in user kernels and in Inductor's own."""
    backends["cpu"] = Backend(Compiler, Driver)
    triton.runtime.driver.set_active(Driver())

    from torch.utils import _triton

    _triton._device_supports_tma = lambda: True  # before 2.14, asks for a CUDA device
    for query in vars(_triton).values():
        if hasattr(query, "cache_clear"):
            query.cache_clear()

    from torch._inductor import config

    set_default(config, "cpu_backend", "triton")
    gpu_paths.install()
    install_limits()
    scalars.install()
    templates.install()

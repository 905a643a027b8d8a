"""Loads a kernel case. Its definitions stay loaded, so that its kernels are built only once."""

import contextlib
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from oracles.case import Case
from oracles.probes import own_code
from oracles.sides.without_gpu import Mover

_CALL = "\ndef fuzz_inputs("
_H100 = types.SimpleNamespace(
    name="emulated",
    major=9,
    minor=0,
    multi_processor_count=132,
    warp_size=32,
    total_memory=80 << 30,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=232448,
)


def load(case: Case, folder: Path, has_gpu: bool) -> types.ModuleType:
    """The case as a module. What lies beside it, or in the working folder, can be imported."""
    definitions, start, call = case.source.rpartition(_CALL)
    if not start:
        raise NameError("a case with a launcher has to define fuzz_inputs(device)")
    module = _module(definitions, case.path, folder, has_gpu)
    exec(start + call, vars(module))
    return module


def named(module: types.ModuleType, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), module)


@functools.cache
def _module(source: str, path: Path | None, folder: Path, has_gpu: bool) -> types.ModuleType:
    name = f"kernel_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    file = folder / f"{name}.py"  # Triton reads kernels from their file
    file.write_text(source, encoding="utf-8")
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path or file)
    homes = [path.parent] if path else []
    sys.path[:0] = map(str, homes)
    own_code.import_from_working_folder()
    if has_gpu:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        return module
    mover = Mover()
    mover.moved = True  # also if it only asks whether it is on a GPU
    with contextlib.ExitStack() as stack:
        for home in homes:
            stack.enter_context(mover.importing_from([home]))
        exec(mover.compile(source, str(file)), vars(module))
    return module


@contextlib.contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """Answer what an installed library's launcher asks about the device of its tensors."""
    answers: dict[str, Any] = {
        "device": lambda device: contextlib.nullcontext(),
        "current_device": lambda: 0,
        "synchronize": lambda device=None: None,
        "get_device_properties": lambda device=None: _H100,
        "get_device_capability": lambda device=None: (_H100.major, _H100.minor),
    }
    with (
        mock.patch.multiple(torch.cuda, **answers),
        mock.patch.object(torch.Tensor, "is_cuda", True),
    ):
        yield

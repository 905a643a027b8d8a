"""Puts a warm worker back as it was after each side of a case.

Uses the reset functions and config modules of Dynamo and Inductor (torch 2.9 to 2.16).
"""

import contextlib
import gc
import os
import random
import shutil
import sys
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch._dynamo import convert_frame, symbolic_convert
from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table
from torch._inductor.utils import clear_caches
from torch.fx.operator_schemas import _SCHEMA_TO_SIGNATURE_CACHE
from torch.utils._config_module import ConfigModule

from oracles.worker import settings


def compilations() -> int:
    """How often Dynamo has compiled a frame since it was last reset."""
    return sum(convert_frame.FRAME_COMPILE_COUNTER.values())


class Isolation:
    """Remembers the process as it is now."""

    def __init__(self) -> None:
        # Suppressing errors would turn each crash into a pass.
        settings.set_default(torch._dynamo.config, "suppress_errors", False)
        torch.backends.cudnn.allow_tf32 = False  # else the precision follows the layout
        self._restore_flags = settings.backend_flags()
        modules = [m for m in list(sys.modules.values()) if isinstance(m, ConfigModule)]
        self._configs = {module.__name__: module.get_config_copy() for module in modules}
        self._environment = dict(os.environ)
        self._folder, self._path = os.getcwd(), list(sys.path)
        self._recursion_limit = sys.getrecursionlimit()
        self._dtype = torch.get_default_dtype()
        self._autocast = {kind: torch.get_autocast_dtype(kind) for kind in ("cpu", "cuda")}

    @contextlib.contextmanager
    def side(self, *, compiles: bool, seed: int = 0) -> Iterator[None]:
        """Run one side from fixed random seeds, and undo whatever it changed.

        An eager side that is found to have compiled something counts as one that `compiles`.
        """
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)
        try:
            with (
                _dispatch_keys_restored(),
                self._process_restored(compiles),
                warnings.catch_warnings(),
                self._settings_restored(),
                _libraries_removed(),
            ):
                warnings.simplefilter("ignore")
                yield
        finally:
            self._restore_modes()

    @contextlib.contextmanager
    def _settings_restored(self) -> Iterator[None]:
        """Note which of torch's settings are assigned: comparing them all is slow."""
        assign, assigned = ConfigModule.__setattr__, set()

        def noting(module: ConfigModule, name: str, value: object) -> None:
            assigned.add((module, name))
            assign(module, name, False if name == "suppress_errors" else value)

        torch._dynamo.eval_frame.skip_code(noting.__code__)
        ConfigModule.__setattr__ = noting
        try:
            yield
        finally:
            ConfigModule.__setattr__ = assign
            for module, name in assigned:
                saved = self._configs.get(module.__name__, {})
                if name in saved and getattr(module, name) != saved[name]:
                    setattr(module, name, saved[name])

    def _restore_modes(self) -> None:
        torch.set_default_device(None)
        if torch.cuda.is_initialized():
            torch.cuda.set_stream(torch.cuda.default_stream())
        while torch._C._len_torch_function_stack():
            torch._C._pop_torch_function_stack()
        while torch._C._len_torch_dispatch_stack():
            torch._C._pop_torch_dispatch_stack(None)
        while torch._C._functorch.peek_interpreter_stack():  # from a failed trace of `torch.func`
            torch._C._functorch.pop_dynamic_layer_stack()
        torch._C._autograd._saved_tensors_hooks_enable()
        while torch._C._autograd._top_saved_tensors_default_hooks(True):
            torch._C._autograd._pop_saved_tensors_default_hooks()
        torch.set_grad_enabled(True)
        torch.set_default_dtype(self._dtype)
        if torch.are_deterministic_algorithms_enabled():
            torch.use_deterministic_algorithms(False)
        self._restore_flags()
        torch.autograd.set_detect_anomaly(False)
        torch.compiler.set_stance("default")
        for kind, dtype in self._autocast.items():
            torch.set_autocast_enabled(kind, False)
            torch.set_autocast_dtype(kind, dtype)
        for _ in range(torch.autocast_increment_nesting()):
            torch.autocast_decrement_nesting()
        torch.clear_autocast_cache()
        with contextlib.suppress(RuntimeError):  # the two levels may be out of step
            torch._C._exit_dual_level(level=0)
        torch.autograd.forward_ad._current_level = -1
        if allocation := sys.modules.get("triton.runtime._allocation"):
            allocation.set_allocator(allocation.NullAllocator())

    @contextlib.contextmanager
    def _process_restored(self, compiles: bool) -> Iterator[None]:
        try:
            yield
        finally:
            if os.environ != self._environment:
                os.environ.clear()
                os.environ.update(self._environment)
            os.chdir(self._folder)
            sys.path[:] = self._path
            sys.setrecursionlimit(self._recursion_limit)
            if compiles or compilations():
                self._forget_compilation()

    def _forget_compilation(self) -> None:
        """Caches stay on within a side, where real bugs need them, and never outlive it.

        Built kernels may stay: they are found by their source, which a fix or a patch changes.
        """
        torch._dynamo.reset()
        torch._dynamo.utils.counters.clear()
        kernel_side_table.reset_table()
        clear_caches()
        _SCHEMA_TO_SIGNATURE_CACHE.clear()  # goes by an operator's name, which cases reuse
        if hasattr(symbolic_convert._import_module, "cache_clear"):
            symbolic_convert._import_module.cache_clear()  # would hand out a case's old module
        for graphs in ("fxgraph", "aotautograd", "dynamo"):
            shutil.rmtree(Path(os.environ["TORCHINDUCTOR_CACHE_DIR"], graphs), ignore_errors=True)


@contextlib.contextmanager
def _dispatch_keys_restored() -> Iterator[None]:
    """A trace that fails inside `inference_mode` leaves that mode's guard to the collector.

    Whenever the guard dies, it brings back the dispatch keys of the trace. So it must die here.
    """
    with torch._C._PreserveDispatchKeyGuard():
        try:
            yield
        finally:
            if torch.is_inference_mode_enabled():
                gc.collect()


@contextlib.contextmanager
def _libraries_removed() -> Iterator[None]:
    """Unregister the operators of each `Library` whose module is gone once the block ends."""
    initialize, made = torch.library.Library.__init__, []

    def noting(library: Any, *args: Any, **kwargs: Any) -> None:
        initialize(library, *args, **kwargs)
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in ("torch.library", "functools"):
            frame = frame.f_back
        made.append((weakref.ref(library), frame.f_globals))

    try:
        with mock.patch.object(torch.library.Library, "__init__", noting):
            yield
    finally:
        for reference, namespace in reversed(made):
            module, library = sys.modules.get(namespace.get("__name__", "")), reference()
            if library is not None and getattr(module, "__dict__", None) is not namespace:
                library._destroy()
                if library in torch.library._keep_alive:
                    torch.library._keep_alive.remove(library)

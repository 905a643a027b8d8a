"""Runs case files eagerly and compiled, with no harness: `bare.py DEVICE cold|warm FILE...`.

A cold run is what a fuzzer with a process for each program pays. A warm run has the workers' set-up
and untimed autotuners, and prints its seconds: the least that judging these cases could take.
"""

import contextlib
import runpy
import sys
import time
from typing import Any

from oracles.target import Device
from oracles.worker.zygote import cache_bytecode


def _run(path: str, device: Device, tuning: Any) -> None:
    import torch

    for compile in (lambda fn, **options: fn, torch.compile):
        eager = compile is not torch.compile
        tuned = tuning.installed(eager, int(not eager)) if tuning else contextlib.nullcontext()
        with contextlib.suppress(Exception), tuned, torch.enable_grad():
            runpy.run_path(path)["scenario"](compile, "cuda" if device is Device.CUDA else "cpu")
        torch.set_default_dtype(torch.float32)


def _cold(path: str, device: Device) -> None:
    if device is Device.EMULATED:
        import torch._inductor.config as config

        from oracles.emulator import backend

        backend.install()
        config.cpp.vec_isa_ok = config.cpp_cache_precompile_headers = False  # a GPU pays neither
    _run(path, device, None)


def _warm(paths: list[str], device: Device) -> None:
    """The first file only warms the process up."""
    import gc

    import torch

    from oracles.worker import devices

    devices.set_up(device)
    _run(paths[0], device, devices.tuning(0))
    gc.freeze()
    started = time.monotonic()
    for path in paths[1:]:
        torch._dynamo.reset()
        torch.use_deterministic_algorithms(False)
        _run(path, device, devices.tuning(0))
    print(time.monotonic() - started)


if __name__ == "__main__":
    cache_bytecode()
    if sys.argv[2] == "cold":
        _cold(sys.argv[3], Device(sys.argv[1]))
    else:
        _warm(sys.argv[3:], Device(sys.argv[1]))

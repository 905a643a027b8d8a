"""The process that imports torch once and forks a worker whenever the controller asks.

Run as a script by the target's interpreter: `zygote.py SOCKET DEVICE FOLDER warm|cold`. A fork
takes milliseconds, which makes a fresh process cheap enough to confirm every finding in.

Where a forked process cannot open the GPU, each worker imports torch for itself, as
`zygote.py worker SOCKET ORDER`.
"""

import contextlib
import ctypes
import gc
import importlib.util
import json
import os
import platform
import shutil
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oracles.probes.aiming import Aiming
    from oracles.target import Device
    from oracles.worker.channel import Channel

_PR_SET_PDEATHSIG = 1
_OLDEST_TORCH = (2, 9)


def main() -> None:
    descriptor, asked, folder, start = sys.argv[1:]
    _import_oracles_alone()
    from oracles.target import SetupError
    from oracles.worker.channel import Channel

    channel = Channel(socket.socket(fileno=int(descriptor)))
    workers: set[int] = set()
    dying: set[int] = set()
    try:
        try:
            aiming = _patch(Path(folder), may_aim=True)
            with aiming.watching() if aiming else contextlib.nullcontext():
                device = _start(asked, Path(folder))
            with aiming.watching() if aiming else contextlib.nullcontext():  # anew, with Dynamo
                _settle(device, Path(folder), warm=start == "warm")
            aim = aiming and aiming.finished().to_json()
            Path(folder, "aim.json").write_text(json.dumps(aim))
            build = _describe(device)
        except SetupError as error:
            return channel.send({"error": str(error)})
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            return channel.send({"error": f"cannot set up torch: {cause}"})
        channel.send({"build": build, "aim": aim})
        from oracles.fixes import live

        chores = live.preparing(build["fixes"])
        while order := channel.receive(meanwhile=chores):
            dying = {pid for pid in dying if not os.waitpid(pid, os.WNOHANG)[0]}
            if pid := order.get("kill"):
                workers.remove(pid)
                _kill(pid)
                if order["wait"]:
                    channel.send({"status": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])})
                else:
                    dying.add(pid)
                    channel.send({"status": -signal.SIGKILL})
            else:
                workers.add(pid := _fork(channel, device, order))
                channel.send({"pid": pid})
    finally:  # also when the controller was killed
        for pid in workers:
            _kill(pid)
        for pid in workers | dying:
            os.waitpid(pid, 0)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _import_oracles_alone() -> None:
    """Make `oracles` importable without its neighbours, among which may be another torch."""
    package = Path(__file__).resolve().parent.parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != package / "worker"]
    spec = importlib.util.spec_from_file_location("oracles", package / "__init__.py")
    assert spec is not None
    sys.modules["oracles"] = importlib.util.module_from_spec(spec)


def cache_bytecode() -> None:
    """Without bytecode, importing torch takes three times as long. Never write into the target."""
    torch = importlib.util.find_spec("torch")
    sys.dont_write_bytecode = bool(torch and torch.cached and os.path.exists(torch.cached))
    if not sys.dont_write_bytecode and not sys.pycache_prefix:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        sys.pycache_prefix = os.path.join(home, "compile-fuzz", "bytecode")


def _patch(folder: Path, *, may_aim: bool) -> "Aiming | None":
    """Do what has to come before torch is imported: apply the diffs, and find the aimed lines."""
    from oracles import diffs
    from oracles.target import SetupError

    for module in ("torch", "numpy"):
        if importlib.util.find_spec(module) is None:
            raise SetupError(f"{module} is not installed there")
    cache_bytecode()
    gc.disable()  # imports make many objects and no garbage
    wishes = json.loads((folder / "start.json").read_text())
    try:
        sources = diffs.patched_sources(list(map(Path, wishes["diffs"])))
    except diffs.DiffError as error:
        raise SetupError(str(error)) from None
    diffs.install(sources)
    from oracles.probes.aiming import Aiming

    return Aiming(sources, **wishes["aimed"]) if may_aim and wishes["aimed"] else None


def _start(asked: str, folder: Path) -> "Device":
    import torch

    from oracles.target import Device, SetupError

    if torch.__version__ < _OLDEST_TORCH and not torch.__version__.startswith("2.9."):
        raise SetupError(f"torch {torch.__version__} is too old; 2.9 or newer is needed")
    from oracles.worker import devices

    device = devices.set_up(Device(asked))
    from oracles.worker import serve

    serve.use_folders(folder, folder / "triton")
    return device


def _settle(device: "Device", folder: Path, *, warm: bool) -> None:
    from oracles.target import Device
    from oracles.worker import serve

    if warm and device is not Device.CUDA:  # compiling opens the GPU, which forks cannot share
        serve.warm_up(device, folder)
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()


def _describe(device: "Device") -> dict[str, Any]:
    import torch

    from oracles.fixes import library, sources
    from oracles.target import Device
    from oracles.worker import devices

    left_out = sources.left_out(library.FIXES.values())
    return {
        "torch": str(torch.__version__),
        "triton": importlib.import_module("triton").__version__ if devices.HAS_TRITON else "none",
        "python": platform.python_version(),
        "device": device.value,
        "fixes": [name for name in library.FIXES if name not in left_out],
        "left_out": left_out,
        "gpu_memory": devices.free_gpu_memory() if device is Device.CUDA else None,
    }


def _fork(channel: "Channel", device: "Device", order: dict[str, Any]) -> int:
    from oracles.worker import devices, serve
    from oracles.worker.channel import Channel

    requests, output = channel.descriptors
    pid = os.fork()
    if pid:
        os.close(requests)
        os.close(output)
        return pid
    try:
        os.setpgid(0, 0)  # so that a compiler that the worker started dies with it
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        channel.close()
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.set_inheritable(requests, order["afresh"])
        if order["afresh"]:
            command = [sys.executable, __file__, "worker", str(requests), json.dumps(order)]
            os.execve(sys.executable, command, os.environ | devices.one_gpu(order["gpu"]))
        serve.serve(Channel(socket.socket(fileno=requests)), device, order)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(70)


def serve_afresh() -> None:
    """Be a GPU worker that shares nothing with the zygote."""
    requests, order = int(sys.argv[2]), json.loads(sys.argv[3])
    os.set_inheritable(requests, False)
    _import_oracles_alone()
    folder = Path(order["folder"])
    _patch(folder.parent, may_aim=False)
    device = _start("cuda", folder)
    _settle(device, folder, warm=False)
    from oracles.worker import serve
    from oracles.worker.channel import Channel

    serve.serve(Channel(socket.socket(fileno=requests)), device, order)


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036 - the target may be any interpreter
        sys.exit(f"Python {platform.python_version()} is too old; 3.10 or newer is needed")
    serve_afresh() if sys.argv[1] == "worker" else main()

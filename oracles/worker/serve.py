"""A worker's life: set up, then answer one request after another."""

import faulthandler
import functools
import gc
import importlib.util
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oracles.aim import Aim
from oracles.case import Case
from oracles.fixes import live
from oracles.probes import own_code, reach
from oracles.probes.tracer import Watchlist
from oracles.routes import backends
from oracles.run import Run
from oracles.screening import Screened, Screening
from oracles.sides.case_sides import WorkerState, judge_case
from oracles.sides.rehearsal import rehearse
from oracles.sides.script_sides import judge_script
from oracles.target import Device, SetupError
from oracles.verdict import Outcome, Verdict
from oracles.worker import devices
from oracles.worker.channel import Channel
from oracles.worker.isolation import Isolation

if TYPE_CHECKING:
    from oracles.screens.screen import Screens

_WARM_UP = """
import torch

def scenario(compile, device):
    x = torch.ones(4, 4, device=device)
    return compile(lambda x: (x + 1).sum(0))(x)
"""


def use_folders(folder: Path, kernel_cache: Path) -> None:
    """Keep all that this process writes where the controller will remove it."""
    os.chdir(folder)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")
    os.environ["TRITON_CACHE_DIR"] = str(kernel_cache)


def warm_up(device: Device, folder: Path) -> None:
    """Compile once, so that forked workers start with Inductor's lazy set-up done."""
    judge_case(WorkerState(device, folder, Isolation(), lambda _: None), Run(Case.parse(_WARM_UP)))


def serve(channel: Channel, device: Device, order: dict[str, Any]) -> None:
    """Answer requests until the controller hangs up."""
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # the controller asks where a hung worker is
    folder = Path(order["folder"])
    if order["gpu"] is None:
        use_folders(folder, Path(order["kernel_cache"]))
        _answer_calls(channel)
        return
    try:
        if device is Device.CUDA and not order["for_script"]:  # whose runs are forks of this
            devices.open_gpu(order["gpu"])
    except RuntimeError as error:
        channel.send({"error": f"cannot open the GPU: {str(error).splitlines()[0]}"})
        return
    use_folders(folder, Path(order["kernel_cache"]))
    own_code.working_folder, own_code.diffs = order["working_folder"], order["diffs"]
    try:
        own_code.run_patches(order["patches"])
        if order["backend"]:
            backends.load(order["backend"])
    except SetupError as error:
        channel.send({"error": str(error)})
        return
    devices.prepare_worker(device, order["timeout"])
    aim = Aim.from_json(json.loads((folder.parent / "aim.json").read_text()) or {})
    watchlist = Watchlist(aim.points + aim.enclosing + aim.calling)
    state = WorkerState(
        *(device, folder, Isolation(), lambda now: channel.send({"phase": now}), watchlist),
        say=lambda doing: channel.send({"doing": doing}),
    )
    screens = functools.cache(lambda: _screens(state, aim))
    coverage = reach.Reach() if order["coverage"] else None
    gc.freeze()
    channel.send({"ready": True})
    while request := channel.receive():
        if request["job"] == "points":
            channel.send({"points": reach.everything()})
            continue
        if request["job"] == "call":
            reply = _answer(request, functools.partial(rehearse, state))
            channel.send(reply | {"healthy": devices.is_healthy(device)})
            continue
        if request["job"] == "screen":
            screening = Screening.from_json(request["screening"])
            fixes = live.leaving_alone(aim.points, screening.run.fixes)
            if live.use(fixes):
                devices.prepare_worker(device, order["timeout"])
            screened = replace(_screened(screens, screening), fixes=fixes)
            channel.send({"screened": screened.to_json(), "healthy": devices.is_healthy(device)})
            continue
        run = Run.from_json(request["run"])
        if live.use(run.fixes):
            devices.prepare_worker(device, order["timeout"])
        outcome = (judge_script if run.case.is_script else judge_case)(state, run)
        reached = coverage.take() if coverage else ()
        outcome = replace(outcome, reached=reached, acted=live.take_acted())
        channel.send({"outcome": outcome.to_json(), "healthy": devices.is_healthy(device)})


def _screens(state: WorkerState, aim: Aim) -> "Screens":
    from oracles.screens.screen import Screens  # a torch may lack the private names that it needs

    return Screens(state, aim)


def _screened(screens: Callable[[], "Screens"], screening: Screening) -> Screened:
    try:
        return screens().answer(screening)
    except Exception as error:
        detail = traceback.format_exc()
        return Screened(Outcome(Verdict.SKIPPED, message=repr(error), detail=detail))


def _answer_calls(channel: Channel) -> None:
    """Call the functions that the controller names, until it hangs up."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or autograd would start threads for each GPU
    channel.send({"ready": True})
    while request := channel.receive():
        channel.send(_answer(request))


def _answer(request: dict[str, Any], *more: object) -> dict[str, Any]:
    try:
        _import_alone(Path(request["package"]))
        function = getattr(importlib.import_module(request["module"]), request["function"])
        return {"result": function(json.loads(request["argument"]), *more)}
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return {"error": f"{error!r} at {frame.filename}:{frame.lineno}"}


def _import_alone(package: Path) -> None:
    """Import a package without its neighbours, among which may be another torch."""
    if package.name not in sys.modules:
        spec = importlib.util.spec_from_file_location(package.name, package / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[package.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)

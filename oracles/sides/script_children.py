"""Sets up a process that a checked script has started, as the script's own worker is set up."""

import contextlib
from typing import Any

from oracles.fixes import live
from oracles.judge import poison
from oracles.probes import own_code
from oracles.probes.switching import Switching
from oracles.probes.tracer import Watchlist
from oracles.routes.torch_compile import TorchCompile
from oracles.run import Run
from oracles.target import Device
from oracles.worker import devices

_for_good = contextlib.ExitStack()
_KERNEL_SECONDS = 600


def set_up(script: dict[str, Any], patches: list[str]) -> None:
    """`script` is that of an `oracles.watch.report.Order`."""
    run, device = Run.from_json(script["run"]), devices.set_up(Device(script["device"]))
    own_code.run_patches(patches)
    live.use(run.fixes)
    devices.prepare_worker(device, _KERNEL_SECONDS)
    switching = Switching(run.switches, run.probes, "", Watchlist(()))
    last, instead = run.route.last_stage, run.route.backend
    compilation = TorchCompile(last, lambda stage: None, switching.nodes, instead=instead)
    contexts = [compilation.installed(), poison.in_inductor(), switching.installed()]
    if tuning := devices.tuning(0):
        contexts.insert(0, tuning.installed(eager=True))
    for context in contexts:
        _for_good.enter_context(context)

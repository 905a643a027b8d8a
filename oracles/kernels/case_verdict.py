"""From a kernel case to its outcome, worded as the launcher's fault and not the compiler's."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from oracles.case import Case
from oracles.kernels import huge
from oracles.kernels.calls import Caller, WritesOverlappingMemory
from oracles.kernels.hollow import Hollow
from oracles.kernels.loading import load, named
from oracles.kernels.standard import OutOfRange
from oracles.kernels.verdicts import LauncherFailed, Trial
from oracles.sides import errors
from oracles.target import Device
from oracles.verdict import UNLOADABLE, Outcome, Stage, Verdict
from oracles.worker import devices

_MOST_INPUTS = 8


def judge_kernel(
    case: Case, device: Device, folder: Path, announce: Callable[[str], None]
) -> Outcome:
    """`announce` is told when the launcher starts to run, so that a death counts as its own."""
    has_gpu, hints = device is Device.CUDA, case.hints
    announce("eager")
    try:
        module = load(case, folder, has_gpu)
        launcher = named(module, hints.launcher)
        reference = named(module, hints.reference) if hints.reference else None
    except BaseException as error:  # a file may raise SystemExit too
        return replace(_unusable("loading the file", error, has_gpu), kind=UNLOADABLE)
    caller, started = Caller(module, "cuda" if has_gpu else "cpu"), time.monotonic()
    trial = Trial(caller, launcher, reference, hints, has_gpu)
    doing, inputs = "making the inputs", ""
    try:
        with Hollow() if hints.huge and not has_gpu else contextlib.nullcontext():
            inputs = _described(list(caller.inputs().values()))
        doing = "the reference"
        if reference and not hints.huge:  # it says whether the inputs are valid at all
            caller.call(reference, change=torch.Tensor.contiguous, like={})
        announce(Stage.KERNEL.value)
        if hints.huge:
            with trial.launches.watched(hints.winner or 0, tunes=False):
                outcome = (
                    huge.on_gpu(module, launcher, reference)
                    if has_gpu
                    else huge.emulated(module, launcher)
                )
        else:
            outcome = trial.judged()
    except LauncherFailed as failed:
        outcome = failed.outcome
    except WritesOverlappingMemory:
        outcome = Outcome(Verdict.SKIPPED, message="a write to an expanded input is undefined")
    except OutOfRange:
        outcome = Outcome(Verdict.SKIPPED, message="the right result is too large for its dtype")
    except Exception as error:
        outcome = _unusable(doing, error, has_gpu)
    if limit := devices.limit_met(device):
        outcome = Outcome(Verdict.SKIPPED, message=limit)
    if hints.huge and has_gpu and devices.is_healthy(device):
        torch.cuda.empty_cache()
    if outcome.verdict.fails:
        outcome = _worded(outcome, case, inputs, trial.launches.described.get(hints.winner or 0))
    return replace(
        outcome,
        compiled=True,
        kernels=tuple(sorted(trial.launches.kernels)),
        blocks=tuple(sorted(trial.launches.blocks)),
        configs=trial.launches.configs,
        differentiated=trial.is_differentiated,
        notes=tuple(trial.notes),
        winner=hints.winner or 0,
        seconds={"kernel": time.monotonic() - started - trial.launches.building_seconds},
    )


def _unusable(what: str, error: BaseException, has_gpu: bool) -> Outcome:
    failure = errors.eager_failure(error, has_gpu)
    return replace(failure, message=failure.message.replace("the eager side", what))


def _worded(failure: Outcome, case: Case, inputs: str, config: str | None) -> Outcome:
    launcher = case.hints.launcher
    lines = [f"{launcher} {failure.message}", f"inputs: {inputs}"]
    lines += [f"config: {config}"] * bool(config)
    lines += [line for line in failure.detail.splitlines() if not failure.message.endswith(line)]
    return replace(failure, message=lines[0], detail="\n".join(lines), stage=Stage.KERNEL)


def _described(inputs: list[Any]) -> str:
    def one(value: Any) -> str:
        if not isinstance(value, torch.Tensor):
            return repr(value)[:40]
        said = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
        said += f" with strides {value.stride()}" * (not value.is_contiguous())
        return said + f" at offset {value.storage_offset()}" * bool(value.storage_offset())

    return ", ".join(map(one, inputs[:_MOST_INPUTS])) + ", ..." * (len(inputs) > _MOST_INPUTS)

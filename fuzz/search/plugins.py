"""Tries the operations of plugins in eager mode, before a campaign blames the compiler for them."""

from collections.abc import Callable
from dataclasses import replace

from fuzz.runner import Runner
from fuzz.search.plan import Plan
from generators import plugins
from generators.contracts import Probe
from generators.plugins import ConstantInput, Operation, TensorInput
from oracles.case import Case
from oracles.target import SetupError
from oracles.verdict import Verdict


def probed(runner: Runner, plan: Plan, warn: Callable[[str], None]) -> Plan:
    """The plan, with all that its plugins leave open filled in.

    Raises `SetupError` if an operation fails on inputs that it is registered for.
    """
    texts = []
    for text in plan.plugins:
        found = runner.map(lambda each: _probed(runner, each, warn), plugins.operations(text))
        texts.append(plugins.registering(text, found))
        plugins.operations(texts[-1])  # parsed here, before any threads
    return replace(plan, plugins=tuple(texts))


def _probed(runner: Runner, operation: Operation, warn: Callable[[str], None]) -> Operation:
    def complaint(probe: Probe, position: int = 0) -> str:
        outcome = runner.run(Case.parse(probe.case(operation, position)))
        if outcome.verdict is Verdict.PASS:
            return ""
        said = outcome.message.replace("the eager side raises", "it raises")
        return said.removeprefix("it raises AssertionError: ") or "it breaks an assertion"

    name = operation.launcher
    if cause := complaint(Probe.RUNS):
        raise SetupError(f"{name} fails in eager mode, on inputs that its plugin allows: {cause}")
    inputs, position = list(operation.inputs), 0
    for number, wanted in enumerate(inputs):
        if (
            isinstance(wanted, TensorInput)
            and wanted.shape
            and not wanted.contiguous
            and complaint(Probe.ANY_LAYOUT, position)
        ):
            warn(f"{name} needs input {number + 1} to be contiguous, so it will be")
            inputs[number] = replace(wanted, contiguous=True)
        position += not isinstance(wanted, ConstantInput)
    found = replace(operation, inputs=tuple(inputs), writes=bool(complaint(Probe.ONLY_READS)))
    if operation.inputs and operation.result_shape is None and not complaint(Probe.ONE_LIKE_FIRST):
        found = replace(found, result_shape=operation.tensors[0].shape)
    if operation.differentiable is not False and (cause := complaint(Probe.BACKWARD)):
        warn(f"only the forward of {name} is tested, since in eager mode {cause}")
        found = replace(found, differentiable=False)
    return found

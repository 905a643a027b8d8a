"""`doctor`: what this machine can run, and proof that a bug would be noticed."""

import argparse
import threading
from dataclasses import replace

from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner
from oracles.case import Case
from oracles.target import Device
from oracles.verdict import Verdict

_CASE = """\
import os

import torch
{header}

def scenario(compile, device):
    def fn(x):
        {body}

    return compile(fn, backend={backend})(torch.arange(16.0, device=device))
"""
_KERNEL = """\
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": size}) for size in (16, 32)], key=[])
@triton.jit
def double(src, out, BLOCK: tl.constexpr):
    offs = tl.arange(0, BLOCK)
    tl.store(out + offs, tl.load(src + offs, mask=offs < 16) * 2, mask=offs < 16)
"""
_LAUNCH = "out = torch.empty_like(x)\n        double[(1,)](x, out)\n        return out"
_TESTS = (
    ("Inductor compiles", Verdict.PASS, "", "return (x * 2).sum()", '"inductor"'),
    ("a Triton kernel runs", Verdict.PASS, _KERNEL, _LAUNCH, '"inductor"'),
    (
        "a wrong result is noticed",
        Verdict.WRONG,
        "",
        "return x + 1",
        "lambda graph, inputs: lambda x: [x - 1]",
    ),
    ("an exception is noticed", Verdict.CRASH, "", "return x + 1", "lambda graph, inputs: 1 / 0"),
    (
        "a dead worker is noticed",
        Verdict.CRASH,
        "",
        "return x + 1",
        "lambda graph, inputs: os._exit(9)",
    ),
)


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "json", *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    setup = options.setup_from(args)
    with Runner(replace(setup, against=setup.other_python or "fixed"), cancel) as runner:
        build = runner.build
        facts = {
            "python": setup.target.python,
            "build": str(build),
            "device": build.device.value,
            "jobs": runner.jobs,
            "fixes that this torch lacks": ", ".join(build.fixes) or "none",
            "fixes left out": ", ".join(build.left_out) or "none",
        }
        print("\n".join(f"{name}: {value}" for name, value in facts.items()))
        tests = [test for test in _TESTS if not (test[2] and build.device is Device.CPU)]
        cases = [Case.parse(_CASE.format(header=h, body=b, backend=e)) for _, _, h, b, e in tests]
        results = {}
        for test, outcome in zip(tests, runner.map(runner.run, cases), strict=True):
            results[test[0]] = outcome.verdict is test[1]
            cause = f"FAILED with {outcome.verdict.value}: {console.one_line(outcome.message)}"
            print(f"self-test, {test[0]}: {'ok' if results[test[0]] else cause}")
    console.write_json(args.json, {**facts, "left_out": build.left_out, "self_test": results})
    if not all(results.values()):
        raise options.UsageError("the self-test failed, so campaigns here cannot be trusted")
    return 0

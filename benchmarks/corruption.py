"""How many corrupted results the oracle notices, by dtype.

Each float result of a program that passes is zeroed, scaled, or changed in one element, and the
oracle judges it as if the compiler had given it. Results that are all zero, or not finite, are left
out. This runs in the current interpreter, so that is the torch under test.
"""

import argparse
import collections
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import generators
from fuzz.cli import options
from fuzz.reports import markdown
from oracles.case import Case
from oracles.run import Run
from oracles.target import Device
from oracles.worker.spawning import ENVIRONMENT

_DTYPES = "bfloat16", "float16", "float32", "float64"
_MOST_RESULTS = 6
_LAYERS = {
    "attention": "(x @ x.mT / 8 + mask).softmax(-1) @ x",
    "fused attention": "F.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True)",
    "masked softmax": "(x[..., :16] + mask).softmax(-1)",
    "layer norm": "F.layer_norm(x + 3, (64,), w[0], w[1])",
    "RMS norm": "F.rms_norm(x, (64,), w[0])",
    "group norm": "F.group_norm(x, 4, w[0, :16], w[1, :16])",
    "batch norm": "F.batch_norm(x, None, None, w[0, :16], w[1, :16], training=True)",
    "cross entropy": "F.cross_entropy((x @ w).flatten(0, 1), labels)",
    "squared error": "F.mse_loss(x @ w, x)",
    "KL divergence": "F.kl_div(x.log_softmax(-1), (x @ w).softmax(-1), reduction='batchmean')",
    "MLP": "F.layer_norm(F.gelu(x @ w) @ w, (64,))",
    "gated MLP": "x + (F.silu(x @ w) * (x @ w.T)) @ w",
    "convolution": "F.avg_pool2d(F.conv2d(x.view(2, 4, 16, 16), w[0, :36].view(1, 4, 3, 3)), 2)",
    "mean": "x.mean(-1)",
}
_LAYER_CASE = """\
import torch
import torch.nn.functional as F


def scenario(compile, device):
    given = {{"dtype": torch.{dtype}, "device": device}}
    x, w = torch.randn(2, 16, 64).to(**given), (torch.randn(64, 64) / 8).to(**given)
    mask = torch.full((16, 16), max(-1e9, torch.finfo(x.dtype).min), **given).triu(1)
    labels = torch.randint(64, (32,)).to(device)
    y = compile(lambda x, w: {layer})(x.requires_grad_(), w.requires_grad_())
    y.backward(torch.randn(y.shape).to(**given))
    return y, x.grad, w.grad
"""


def _one_changed(values: Any) -> Any:
    """The element of median size among those that are not zero, doubled."""
    flat = values.flatten().clone()
    places = flat.nonzero()[:, 0]
    flat[places[flat[places].abs().median(0)[1]]] *= 2
    return flat.view(values.shape)


_CORRUPTIONS: dict[str, Callable[[Any], Any]] = {
    "zeroed": lambda values: values * 0,
    "times 2": lambda values: values * 2,
    "times 1.1": lambda values: values * 1.1,
    "times 1.01": lambda values: values * 1.01,
    "one element doubled": _one_changed,
}

Row = tuple[str, str, str]
"""A result's dtype, a corruption, and `noticed`, `unjudged` or `missed`."""

_states: list[Any] = []


def _start(device: Device, parent: str) -> None:
    os.environ.update(ENVIRONMENT)
    from oracles.sides.case_sides import WorkerState
    from oracles.worker import devices, serve
    from oracles.worker.isolation import Isolation

    device, folder = devices.set_up(device), Path(tempfile.mkdtemp(dir=parent))
    serve.use_folders(folder, Path(parent, "kernels"))
    _states.append(WorkerState(device, folder, Isolation(), lambda phase: None))


def _corrupt(source: str) -> list[Row] | None:
    """What became of each corruption, or None if the program does not pass to begin with."""
    from oracles.judge.baseline import Baseline
    from oracles.sides.case_sides import CaseSides

    with CaseSides(_states[0], Run(Case.parse(source))) as sides:
        baseline = Baseline(sides)
        compiled = None if baseline.eager.failure else baseline.compile()
        if compiled is None or compiled.failure or baseline.differences(compiled):
            return None
        return list(_judged(baseline, compiled))


def _judged(baseline: Any, compiled: Any) -> Iterator[Row]:
    floats = [
        (key, values)
        for key, values in baseline.eager.facts.items()
        if key[1] == "values" and values.is_floating_point()
        if values.any() and values.isfinite().all()
    ]
    for key, values in floats[:_MOST_RESULTS]:
        for name, corrupt in _CORRUPTIONS.items():
            corrupted = corrupt(compiled.facts[key] if compiled.facts[key].any() else values)
            facts = compiled.facts | {key: corrupted}
            fate = "unjudged" if key[0] in baseline.allowance.unjudged(facts) else "missed"
            if baseline.differences(replace(compiled, facts=facts)):
                fate = "noticed"
            yield str(values.dtype).removeprefix("torch."), name, fate


def _table(results: list[list[Row] | None]) -> str:
    counts = collections.Counter(row for rows in results if rows for row in rows)
    table = []
    for dtype in _DTYPES:
        fates = "noticed", "unjudged", "missed"
        if total := sum(counts[dtype, "zeroed", fate] for fate in fates):
            shares = [f"{counts[dtype, name, 'noticed'] / total:.1%}" for name in _CORRUPTIONS]
            table.append([dtype, str(total), *shares, str(counts[dtype, "zeroed", "unjudged"])])
    headers = "dtype", "results", *_CORRUPTIONS, "zeroed and called unjudged"
    passing = sum(rows is not None for rows in results)
    return f"{passing} of {len(results)} pass\n\n{markdown.table(headers, table)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add(parser, "seed", "programs", "focus", "backend", "device", "jobs")
    parser.set_defaults(seed=0, programs=500, focus=generators.FAMILIES, jobs=2)
    args = parser.parse_args()
    layers = [_LAYER_CASE.format(dtype=d, layer=x) for x in _LAYERS.values() for d in _DTYPES]
    recipes = [
        generators.Recipe(args.seed, index, args.focus, backend=args.backend or "")
        for index in range(args.programs)
    ]
    with tempfile.TemporaryDirectory() as folder:
        context, start = multiprocessing.get_context("spawn"), (Device(args.device), folder)
        with ProcessPoolExecutor(args.jobs, context, _start, start) as workers:
            print(f"Ordinary layers: {_table(list(workers.map(_corrupt, layers)))}", flush=True)
            print(f"\nGenerated programs: {_table(list(workers.map(_generated, recipes)))}")
    return 0


def _generated(recipe: generators.Recipe) -> list[Row] | None:
    return _corrupt(generators.generate(recipe).source)


if __name__ == "__main__":
    raise SystemExit(main())

"""What `kernel` finds of slips in real kernels, beside what their usual tests find.

    python -m benchmarks.kernels slips|stock|usual [NAME...] [--parallel N] [OPTIONS OF kernel]

liger-kernel and fla-core have to be importable. `cases/kernels/` registers ten of their kernels,
and its `slips.tsv` has two edits for each, which are made in a temporary copy of the library.
`slips` runs `kernel` on each edit, and `stock` on the kernels as they are. `usual` runs
`torch.library.opcheck` and one `assert_close`, in float32 at round sizes, on both.
"""

import argparse
import contextlib
import csv
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.reports import console
from fuzz.runner import Runner, Setup
from generators import plugins
from generators.kernel_cases.call import case_source
from generators.kernel_cases.draws import open_sizes, plainest
from oracles.case import Case
from oracles.target import Device, Target
from oracles.verdict import Verdict

KERNELS = Path(__file__).parent / "cases" / "kernels"
_ROUND_SIZES = 128, 8, 4
"""For the open sizes, the innermost first."""

_USUAL_TESTS = """
import sys
sys.path.insert(0, {first!r})
{source}
import torch
from torch.utils._pytree import tree_leaves

def tensors(value):
    return [part for part in tree_leaves(value) if torch.is_tensor(part)]

def both_ways(function, device):
    arguments, _ = fuzz_inputs(device)
    results = tensors(function(*(a.clone() if torch.is_tensor(a) else a for a in arguments)))
    values = [result.detach().clone() for result in results]
    if results[0].requires_grad:
        torch.autograd.backward(results, list(map(fuzz_gradient, results)))
    return values, [t.grad for t in tensors(arguments)]

def assert_close(device):
    values, gradients = both_ways({launcher}, device)
    right, expected = both_ways({reference}, device)
    expected = [None if given is None else one for given, one in zip(gradients, expected)]
    torch.testing.assert_close((values, gradients), (right, expected), rtol=1e-4, atol=1e-4)

def opcheck(device):
    arguments = [a.detach() if torch.is_tensor(a) else a for a in fuzz_inputs(device)[0]]

    def filled(given):
        given = iter(given)
        return [next(given) if torch.is_tensor(a) else a for a in arguments]

    @torch.library.custom_op("usual::kernel", mutates_args=())
    def operator(given: list[torch.Tensor]) -> list[torch.Tensor]:
        return [result.contiguous() for result in tensors({launcher}(*filled(given)))]

    @operator.register_fake
    def _(given):
        return [result.new_empty(result.shape) for result in tensors({reference}(*filled(given)))]

    torch.library.opcheck(operator, (tensors(arguments),))

def scenario(compile, device):
    {test}(device)
"""


@dataclass(frozen=True)
class Slip:
    """An edit to the first place in a module that has the old text. With no module, none."""

    kernel: str
    name: str = "stock"
    kind: str = ""
    module: str = ""
    old: str = ""
    new: str = ""

    def __str__(self) -> str:
        return f"{self.kernel}/{self.name}"


def slips() -> list[Slip]:
    with (KERNELS / "slips.tsv").open() as file:
        return [Slip(**row) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


@contextlib.contextmanager
def planted(slip: Slip) -> Iterator[Path]:
    """A folder that has the library with the slip in it."""
    with tempfile.TemporaryDirectory() as scratch:
        if slip.module:
            package = slip.module.partition(".")[0]
            spec = importlib.util.find_spec(package)
            if spec is None or spec.origin is None:
                raise SystemExit(f"{package} is not installed")
            shutil.copytree(Path(spec.origin).parent, Path(scratch, package))
            file = Path(scratch, *slip.module.split(".")).with_suffix(".py")
            text, old = file.read_text(), slip.old.replace("\\n", "\n")
            if old not in text:
                raise SystemExit(f"{slip} does not fit this version of {package}")
            file.write_text(text.replace(old, slip.new, 1))
        yield Path(scratch)


def run_kernel(slip: Slip, options: list[str]) -> bool:
    """Whether `kernel` has a finding. For a slip, an overflow that was there before is none."""
    with planted(slip) as folder:
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        words = [KERNELS / f"{slip.kernel}.py", "--corpus", folder / "corpus", "--seed", "1"]
        words += ["--json", folder / "result.json", *options]
        done = subprocess.run(
            [sys.executable, "-m", "fuzz", "kernel", *map(str, words)],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        if not (folder / "result.json").exists():
            raise SystemExit(f"{slip}: {done.stderr}")
        result = json.loads((folder / "result.json").read_text())
    found = [f for f in result["findings"] if not (slip.module and "overflow" in f["signature"])]
    said = [line for line in (done.stdout + done.stderr).splitlines()[1:] if "script:" not in line]
    cases = result["operations"][0]["cases"]
    heading = f"{slip}: {'found' if found else 'nothing'} in {result['seconds']:.0f} s"
    print(
        "\n  ".join([f"{heading}, {cases} cases passed", *(line[:300] for line in said)]),
        flush=True,
    )
    return bool(found)


def run_usual(runner: Runner, slip: Slip) -> list[str]:
    """The usual tests that fail. The emulator's check of each access counts for neither."""
    text = plugins.read(KERNELS / f"{slip.kernel}.py")
    (operation,) = plugins.operations(text)
    call = plainest(operation, 1)
    sizes = {name: max(allowed) for name, allowed in operation.sizes.items()}
    sizes |= dict(zip(open_sizes(operation), _ROUND_SIZES, strict=False))
    source = case_source(text, "", operation, replace(call, sizes=sizes)).rpartition("FUZZ =")[0]
    failed = []
    with planted(slip) as folder, runner.with_own_workers() as own:
        for test in ("opcheck", "assert_close"):
            names = {"launcher": operation.launcher, "reference": operation.reference}
            case = _USUAL_TESTS.format(first=str(folder), source=source, test=test, **names)
            outcome = own.run(Case.parse(f"{case}\nFUZZ = {{'winner': 0}}\n"))
            if outcome.verdict is not Verdict.PASS:
                failed += [test] * ("KernelFault" not in outcome.detail)
                print(f"{slip}: {test}: {console.one_line(outcome.message, 160)}", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("what", choices=("slips", "stock", "usual"))
    parser.add_argument("names", nargs="*", help="kernels, or slips as KERNEL/NAME")
    parser.add_argument("--parallel", type=int, default=1, metavar="N")
    parser.add_argument("--device", default="auto")
    args, options = parser.parse_known_args()
    stock = [Slip(name) for name in dict.fromkeys(slip.kernel for slip in slips())]
    listed = {"slips": slips(), "stock": stock, "usual": stock + slips()}[args.what]
    listed = [s for s in listed if not args.names or {s.kernel, str(s)}.intersection(args.names)]
    if args.what == "usual":
        with Runner(Setup(Target(device=Device(args.device)), "none", 1)) as runner:
            failed = {slip: run_usual(runner, slip) for slip in listed}
        for test in ("opcheck", "assert_close"):
            hit = [slip for slip in listed if test in failed[slip]]
            edited = sum(bool(slip.module) for slip in hit)
            print(f"{test} fails for {edited} slips, and for {len(hit) - edited} unchanged kernels")
        return
    with ThreadPoolExecutor(args.parallel) as threads:
        found = list(
            threads.map(lambda s: run_kernel(s, [*options, "--device", args.device]), listed)
        )
    print(f"{sum(found)} of {len(found)} have a finding")


if __name__ == "__main__":
    main()

"""How often a gate passes a harmless diff.

Each diff adds a statement that does nothing to one function of the current interpreter's torch. The
exit status is 1 if any gate does not exit with 0.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tabulate import tabulate

from oracles.fixes import sources
from oracles.fixes.fix import Fix, first

PLACES = """
    _inductor/lowering.py:make_pointwise.inner _inductor/lowering.py:cat
    _inductor/lowering.py:slice_ _inductor/scheduler.py:Scheduler.can_fuse
    _inductor/ir.py:Reduction.create _inductor/codegen/triton.py:TritonKernel.load
    _inductor/fx_passes/post_grad.py:remove_noop_ops
    _inductor/fx_passes/reinplace.py:reinplace_inplaceable_ops_core
    _functorch/partitioners.py:min_cut_rematerialization_partition
    _functorch/_aot_autograd/functional_utils.py:gen_alias_from_base
    _decomp/decompositions.py:_softmax _refs/__init__.py:_broadcast_shapes
    _dynamo/guards.py:GuardBuilder.TENSOR_MATCH _dynamo/variables/builder.py:VariableBuilder._wrap
    _dynamo/side_effects.py:SideEffects.store_attr
    _dynamo/variables/functions.py:UserFunctionVariable.call_function
    _higher_order_ops/triton_kernel_wrap.py:TritonHOPifier.call_triton_kernel
    fx/experimental/symbolic_shapes.py:ShapeEnv.create_unbacked_symfloat
    _subclasses/fake_tensor.py:FakeTensorMode.dispatch
    _inductor/codegen/wrapper.py:PythonWrapperCodegen.codegen_allocation
""".split()


def gate(number: int, words: list[str]) -> list[object]:
    edit = first(f"torch/{PLACES[number]}", "unused = None")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.diff").write_text(sources.as_diff(Fix("", "Harmless.", (edit,), False)))
        command = [sys.executable, "-m", "fuzz", "--seed", str(number), "--corpus", folder]
        command += ["--patch", f"{folder}/a.diff", "--against", "stock", "--fail-on", "regression"]
        started = time.monotonic()
        done = subprocess.run([*command, *words], capture_output=True, text=True)
    said = [line for line in done.stdout.splitlines() if line.startswith(("Aim:", "--fail-on"))]
    seconds = round(time.monotonic() - started)
    return [PLACES[number], done.returncode, seconds, " ".join([*said, done.stderr.strip()])[:400]]


def main() -> int:
    epilog = "Other options go to each campaign, such as --time 60s --jobs 2."
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth diff")
    parser.add_argument("--first", type=int, default=0, help="the first diff to take")
    parser.add_argument("--parallel", type=int, default=1, help="gates at a time")
    args, words = parser.parse_known_args()
    with ThreadPoolExecutor(args.parallel) as threads:
        numbers = range(args.first, len(PLACES), args.every)
        rows = list(threads.map(lambda number: gate(number, words), numbers))
    print(tabulate(rows, ["function", "status", "seconds", ""], "github"))
    return int(any(row[1] for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())

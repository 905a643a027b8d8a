"""Runs generated programs with kernels eagerly, in this one process, on the GPU.

Meant for NVIDIA's checker, with every tensor in an allocation of its own:

    PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer python -m benchmarks.sanitize
"""

import argparse
import itertools
import runpy
import tempfile
from pathlib import Path

import torch

from fuzz.cli import options
from generators import Recipe, generate
from oracles.sides.tuning import Tuning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add(parser, "seed", "programs", "shard")
    parser.set_defaults(seed=0, programs=100)
    args = parser.parse_args()
    sources = (generate(Recipe(args.seed, index)).source for index in itertools.count())
    sample = itertools.islice(
        (source for source in sources if "@triton.jit" in source), args.programs
    )
    share = list(enumerate(sample))[args.shard[0] - 1 :: args.shard[1]]
    with tempfile.TemporaryDirectory() as folder:
        for number, source in share:
            path = Path(folder, f"program_{number}.py")
            path.write_text(source)
            with Tuning(winner=0).installed(eager=True), torch.enable_grad():
                runpy.run_path(str(path))["scenario"](lambda fn, **options: fn, "cuda")
            torch.cuda.synchronize()
            torch.set_default_dtype(torch.float32)
    print(f"Ran {len(share)} programs with kernels.")


if __name__ == "__main__":
    main()

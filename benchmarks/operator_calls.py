"""Counts the distinct aten calls in what programs compile, as the graph screen counts its own.

    python -m benchmarks.operator_calls FOLDER

The folder is from `generate --out`, of any version. The mean, times the programs that a campaign
compiled, is the number of operator calls that it checked by real compiles.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from oracles.case import Case
from oracles.run import Run
from oracles.target import Device
from oracles.worker import devices


def main() -> None:
    device = devices.set_up(Device.EMULATED)
    from oracles.screens.screen import Recording
    from oracles.sides.case_sides import WorkerState
    from oracles.worker.isolation import Isolation

    counts = []
    with tempfile.TemporaryDirectory() as folder:
        state = WorkerState(device, Path(folder), Isolation(), lambda phase: None)
        for path in sorted(Path(sys.argv[1]).glob("*.py")):
            with (sides := Recording(state, Run(Case.read(path)))):
                sides.eager()
            counts.append(sides.distinct_calls)
    print(f"{len(counts)} programs, with a mean of {statistics.mean(counts):.1f} distinct calls")


if __name__ == "__main__":
    main()

"""How long `--from` takes to get back to a bug, from its case edited by one step so that it passes.

The cases in `cases/near_misses` fail on torch 2.11.0 and the emulated device. A finding is the same
bug if the same built-in fix cures it. Without a fix, it needs the crash's symptom, or for a wrong
result the same stage and cure. The clock includes the start of torch. A miss gives exit status 1.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.cli import options
from fuzz.explain import find_cause
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.triage.confirm import examine
from fuzz.values import symptoms
from fuzz.values.finding import Finding
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.target import Device, Target
from oracles.verdict import Verdict

FOLDER = Path(__file__).resolve().parent / "cases" / "near_misses"
EDITS = {
    "block_pointer_broadcast_reduction": ('"triton.use_block_ptr": True, ', ""),
    "budget_redraws_dropout": ("budget=0.0", "budget=1.0"),
    "checkpoints_share_dynamic_float": (", dynamic=True", ""),
    "constant_cumsum_of_scalar": ("torch.full((),", "torch.full((1,),"),
    "cropping_pad_before_linear": ("F.pad(x * 2,", "F.pad(x,"),
    "floor_divide_loses_layout": ("        quotient.reshape(-1).zero_()\n", ""),
    "function_given_one_tensor_twice": ("apply(x, x)", "apply(x, x.clone())"),
    "index_put_then_mirrored_add": ("grid += grid.flip(0)", "grid += grid"),
    "long_scan_with_broadcast": ("ones(1, 160, 64", "ones(1, 16, 64"),
    "view_of_offset_alias": ("whole[2:])", "whole[2:].clone())"),
}


def near_miss(name: str) -> Case:
    source, (old, new) = (FOLDER / f"{name}.py").read_text(), EDITS[name]
    assert source.count(old) == 1, name
    return Case.parse(source.replace(old, new))


def is_same_bug(original: Judgement, found: Judgement) -> bool:
    if original.fixed_by:  # a campaign looks for no cure of a failure that a fix explains
        return original.fixed_by == found.fixed_by
    if original.verdict is not found.verdict:
        return False
    if original.verdict is not Verdict.WRONG:
        one, other = (symptoms.symptom(j.case, j.outcome) for j in (original, found))
        return one == other
    one_cure, other_cure = (j.cause.cure if j.cause else () for j in (original, found))
    return original.outcome.stage is found.outcome.stage and one_cure in ((), other_cure)


def regrow(name: str, args: argparse.Namespace) -> dict[str, object]:
    started = time.monotonic()
    setup = Setup(Target(args.python, Device(args.device)), "none", args.jobs)
    with Runner(setup) as runner, tempfile.TemporaryDirectory() as folder:
        starting, bug = time.monotonic() - started, Case.read(FOLDER / f"{name}.py")
        original = examine(runner, Judgement(bug, runner.run(bug)))
        if not original.verdict.fails or runner.run(near_miss(name)).verdict is not Verdict.PASS:
            return {"case": name, "seconds": "no near miss on this build", "programs": 0}
        original = replace(original, cause=find_cause(runner, original))
        started, times = time.monotonic() - starting, list[int]()

        def announce(event: str, finding: Finding) -> None:
            if is_same_bug(original, finding.judgement):
                times.append(round(time.monotonic() - started))
                runner.cancel.set()

        campaign = Campaign(
            *(runner, Corpus(Path(folder)), Plan(args.seed, origins=(near_miss(name),))),
            started=started,
            deadline=started + args.time,
            minimize=False,
            announce=announce,
        )
        campaign.run()
    seconds = min(times, default="missed")
    return {"case": name, "seconds": seconds, "programs": campaign.tally.programs}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose names contain one of these")
    parser.add_argument("--parallel", type=options.whole_number(1), default=1)
    options.add(parser, "python", "device", "jobs", "time", "seed")
    parser.set_defaults(device="emulated", jobs=2, time=120.0, seed=0)
    args = parser.parse_args()
    names = [name for name in EDITS if any(part in name for part in args.names or [""])]
    rows = []
    with ThreadPoolExecutor(args.parallel) as threads:
        for row in threads.map(lambda name: regrow(name, args), names):
            print(json.dumps(row), file=sys.stderr, flush=True)
            rows.append(row)
    found = sum(isinstance(row["seconds"], int) for row in rows)
    print(f"{tabulate(rows, 'keys', 'github')}\n\n{found} of {len(rows)} found again")
    return int(found < len(rows))


if __name__ == "__main__":
    raise SystemExit(main())

"""Programs a minute: a process for each program, the floor, and the harness, on the same cores.

All take the programs of one seed from its start, as many as each can run in a reasonable time.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.cli import options
from fuzz.reports import markdown
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from generators import generate
from oracles.case import Case
from oracles.worker.spawning import ENVIRONMENT

_ROOT = Path(__file__).parent.parent
_SCALING = 1, 2, 4, 8, 14
_COLD_PROGRAMS_PER_JOB = 6


@dataclass(frozen=True)
class Bench:
    """What every row shares. The set-up names its device and its jobs."""

    setup: Setup
    seed: int
    programs_per_job: int
    seconds: float

    @property
    def jobs(self) -> int:
        return self.setup.jobs or 1

    def sources(self, count: int, backend: str = "") -> list[str]:
        plan, device = Plan(self.seed, backend=backend), self.setup.target.device
        return [generate(plan.recipe(index, device)).source for index in range(count)]


def baseline(bench: Bench) -> float:
    """Each program as its own bare process, with bytecode cached and one compile thread."""
    sources = bench.sources(_COLD_PROGRAMS_PER_JOB * bench.jobs)

    def seconds(share: list[str]) -> float:
        started = time.monotonic()
        for source in share:
            _bare(bench, "cold", [source], cache)
        return time.monotonic() - started

    with tempfile.TemporaryDirectory() as cache:
        return _side_by_side(bench, sources, seconds)


def floor(bench: Bench) -> float:
    """The bare eager and compiled calls in warm processes, all through Inductor."""
    *sources, warm_up = bench.sources(bench.programs_per_job * bench.jobs + 1, "inductor")

    def seconds(share: list[str]) -> float:
        return float(_bare(bench, "warm", [warm_up, *share], cache).split()[-1])

    with tempfile.TemporaryDirectory() as cache:
        return _side_by_side(bench, sources, seconds)


def _side_by_side(bench: Bench, sources: list[str], seconds: Callable[[list[str]], float]) -> float:
    shares = [sources[job :: bench.jobs] for job in range(bench.jobs)]
    with ThreadPoolExecutor(bench.jobs) as threads:
        return 60 * len(sources) * bench.jobs / sum(threads.map(seconds, shares))


def _bare(bench: Bench, start: str, sources: list[str], cache: str) -> str:
    target = bench.setup.target
    given = {"PYTHONPATH": str(_ROOT), "TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"program_{number}.py") for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source, encoding="utf-8")
        command = [target.python, "-m", "benchmarks.bare", target.device.value, start]
        environment = os.environ | ENVIRONMENT | given
        done = subprocess.run([*command, *paths], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"a bare process ended with {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


def through_inductor(bench: Bench) -> float:
    """Warm workers judge the floor's programs, with coverage and without triage."""
    *sources, warm_up = bench.sources(bench.programs_per_job * bench.jobs + 1, "inductor")
    with Runner(bench.setup) as runner:
        list(runner.map(runner.search, [Case.parse(warm_up)] * bench.jobs))

        def seconds(share: list[str]) -> float:
            started = time.monotonic()
            for source in share:
                runner.search(Case.parse(source))
            return time.monotonic() - started

        return _side_by_side(bench, sources, seconds)


def by_default(bench: Bench) -> float:
    """A timed campaign into an empty corpus, with its start, triage and minimizing."""
    started = time.monotonic()
    with Runner(bench.setup) as runner, tempfile.TemporaryDirectory() as folder:
        deadline = started + bench.seconds
        corpus, plan = Corpus(Path(folder)), Plan(bench.seed, screens=True)
        campaign = Campaign(runner, corpus, plan, started=started, deadline=deadline)
        campaign.run()
        tally, spent = campaign.tally, runner.slots.spent
        rate = 60 * tally.programs / campaign.seconds
    searching = tally.seconds | {"harness": spent["search"] - sum(tally.seconds.values())}
    print(f"By default, the first verdict came after {tally.first_verdict_seconds:.0f} s.")
    print(f"{tally.counts['mixed'] / tally.programs:.0%} of its programs mix all four families.")
    print(f"Its workers' time: {_shares(spent)}. The search's time: {_shares(searching)}.")
    return rate


def _shares(seconds: Mapping[str, float]) -> str:
    total = sum(seconds.values())
    return ", ".join(f"{name} {spent / total:.0%}" for name, spent in seconds.items())


@contextlib.contextmanager
def _memory_watched() -> Iterator[list[int]]:
    """Samples the bytes of this process and all under it. A page that they share counts once."""
    samples, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(3):
            with contextlib.suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                samples.append(sum(process.memory_full_info().pss for process in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add(parser, "seed", "time", *options.TARGET_OPTIONS)
    parser.add_argument("--programs-per-job", type=options.whole_number(1), default=60, metavar="N")
    parser.set_defaults(seed=0, time=180.0)
    args = parser.parse_args()
    setup = replace(options.setup_from(args), coverage=True)
    with Runner(setup) as runner:  # which also caches the bytecode
        print(f"{runner.description}, {runner.jobs} jobs")
        setup = replace(
            setup, target=replace(setup.target, device=runner.build.device), jobs=runner.jobs
        )
    bench = Bench(setup, args.seed, args.programs_per_job, args.time)
    ways = [(baseline, bench), (floor, bench), (through_inductor, bench), (by_default, bench)]
    fewer = [replace(bench, setup=replace(setup, jobs=n)) for n in _SCALING if n < bench.jobs]
    measured = []
    for way, given in ways + [(through_inductor, smaller) for smaller in fewer]:
        with _memory_watched() as samples:
            name, rate = way.__name__.replace("_", " "), way(given)
        print(f"{name}, {given.jobs} jobs: {rate:,.0f} a minute, {max(samples) >> 20:,} MiB")
        measured.append((name, given.jobs, rate, max(samples)))
    cold, warm = measured[0][2], measured[1][2]
    rows = []
    for name, jobs, rate, peak in measured:
        ratios = f"{rate / cold:.1f}", f"{rate / warm:.0%}"
        rows.append([name, str(jobs), f"{rate:,.0f}", *ratios, f"{peak >> 20:,}"])
    headers = "", "jobs", "programs a minute", "times the baseline", "of the floor", "peak MiB"
    print(markdown.table(headers, rows))


if __name__ == "__main__":
    main()

"""`run`: a campaign."""

import argparse
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.cli import options
from fuzz.kernels import results
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.search.plan import Plan
from fuzz.values.finding import Finding
from oracles.target import Device
from oracles.worker.limits import Cancelled

_DEFAULT_SECONDS = 180.0


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(
        parser, "time", "programs", *options.PROGRAM_OPTIONS, "from", "aim", "no-bundled", "shard"
    )
    options.add(parser, "no-screens", "no-minimize", "fail-on", "exitfirst", "corpus", "json")
    options.add(parser, *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    started = time.monotonic()
    options.check_campaign(args)
    plan = options.plan_from(args)
    seconds = args.time or (float("inf") if args.programs else _DEFAULT_SECONDS)
    deadline = started + seconds - _wind_down(seconds)
    corpus = Corpus(args.corpus or options.DEFAULT_CORPUS)
    corpus.check_writable()
    progress = console.Progress()

    def announce(event: str, finding: Finding) -> None:
        age = "known" if finding.known else "new"
        what = {
            "found": f"({age}, {finding.entry.severity}) {finding.judgement.title}",
            "minimized": f"{finding.judgement.case.lines} lines",
        }.get(event)
        progress.say(
            f"[{time.monotonic() - started:4.0f}s] {finding.id} {event} {console.one_line(what)}"
        )

    print("Starting the target's torch...")
    try:
        runner = _start(args, cancel, deadline)
    except Cancelled:
        empty = {"programs": 0, "invalid": 0, "seconds": time.monotonic() - started, "findings": []}
        console.write_json(args.json, empty)
        return _end(args, "stopped before torch had started, so no program ran")
    with runner:
        print(_heading(runner, plan, seconds, args.device))
        own = plan.plugins if plan.shard[0] == 1 else ()
        in_kernels = results.before_a_campaign(runner, corpus, own, plan.seed, seconds)
        for finding in in_kernels:
            print(f"{finding.id} is a fault of your kernel: {results.described(finding)}")
        campaign = Campaign(
            runner,
            corpus,
            plan,
            started=started,
            deadline=deadline,
            minimize=not args.no_minimize,
            gate=args.fail_on,
            exitfirst=args.exitfirst,
            announce=announce,
        )
        for problem in corpus.problems:
            console.warn(problem)
        campaign.run(lambda c: progress.status(c.seconds, _status(c)))
        result = campaign.to_json()
        result["findings"] += [finding.to_json() for finding in in_kernels]
        console.write_json(args.json, result)
        progress.say(_summary(campaign, corpus, args))
    gated = [f for f in in_kernels + campaign.findings if args.fail_on and f.meets(args.fail_on)]
    for finding in gated:
        print(f"--fail-on {args.fail_on}: {finding.id} {console.one_line(finding.judgement.title)}")
    if not gated and campaign.progress and (missed := campaign.progress.doubt()):
        raise options.UsageError(missed)
    doubt = campaign.doubt() if args.fail_on else campaign.tally.doubt()
    return 1 if gated else _end(args, doubt)


def _end(args: argparse.Namespace, doubt: str | None) -> int:
    """A gate passes only if it has really tested the compiler."""
    if doubt and args.fail_on:
        raise options.UsageError(console.printable(f"the gate cannot pass: {doubt}"))
    if doubt:
        console.warn(doubt)
    return 0


def _wind_down(seconds: float) -> float:
    """The time kept for ending the workers and saving hits. A longer campaign has more to save."""
    return min(seconds / 15, 4 + seconds / 100, 30)


def _start(args: argparse.Namespace, cancel: threading.Event, deadline: float) -> Runner:
    with options.cancelled_at(deadline, cancel):
        return Runner(options.campaign_setup_from(args), cancel)


def _heading(runner: Runner, plan: Plan, seconds: float, asked: str) -> str:
    note = " (no GPU found)" if asked == "auto" and runner.build.device != "cuda" else ""
    length = f"{seconds:g} s" if plan.programs is None else console.plural(plan.programs, "program")
    jobs = console.plural(runner.jobs, "job")
    course = f"Seed {plan.seed}, {length}, {jobs}."
    return f"{runner.description}{note}\nReference: {runner.reference_name}. {course}"


def _status(campaign: Campaign) -> str:
    programs = campaign.tally.programs
    invalid = campaign.tally.verdicts["invalid"] / max(programs, 1)
    return (
        f"[{campaign.seconds:4.0f}s] {console.plural(programs, 'program')}, "
        f"{60 * programs / campaign.seconds:,.0f} a minute, {invalid:.1%} invalid, "
        f"{console.plural(len(campaign.pipeline.findings), 'finding')}"
    )


def _summary(campaign: Campaign, corpus: Corpus, args: argparse.Namespace) -> str:
    tally, findings = campaign.tally, campaign.findings
    apart = {
        "skipped": tally.verdicts["skipped"],
        "never compiled": tally.counts["uncompiled"],
        "with a result that could not be judged and was not compared": tally.counts["unjudged"],
        "with an intended difference": tally.counts["intended"],
        "failing and saved for later": len(campaign.pipeline.waiting),
    }
    notes = ", ".join(f"{count:,} {what}" for what, count in apart.items() if count)
    lines = [_status(campaign) + (f" ({notes})" if notes else "")]
    if tally.first_invalid:
        lines.append(
            f"In the first invalid one, {console.one_line(tally.first_invalid['message'])}"
        )
    lines += console.compile_notes(tally.to_json())
    lines += campaign.progress.report() if campaign.progress else []
    if findings:
        lines += ["", console.findings_table(map(Finding.to_json, findings)), ""]
    return "\n".join([*lines, *_next_steps(campaign, corpus, args)])


def _next_steps(campaign: Campaign, corpus: Corpus, args: argparse.Namespace) -> Iterator[str]:
    findings, setup = campaign.findings, campaign.runner.setup
    where, target = ["--corpus", corpus.folder] if args.corpus else [], setup.arguments()
    if findings:
        first = next((finding for finding in findings if not finding.known), findings[0])
        yield f"Saved in {corpus.folder}. Next: {console.command('show', first.id, *where)}"
        yield f"For its cause: {console.command('explain', first.path, *target)}"
    else:
        words = _without_length(args.words)
        yield f"Next, a longer run: {console.command('--time', '30m', *words)}"
    if known_as := next(filter(None, (finding.entry.known_as for finding in findings)), None):
        yield f"For the cause of a bundled bug: {console.command('show', known_as)}"
    waiting = len(campaign.pipeline.waiting)
    if unfinished := waiting + sum(not finding.is_minimized for finding in findings):
        rest = console.command("minimize", corpus.folder, *target)
        yield f"To finish the remaining {unfinished}: {rest}"
    unconfirmed = [f for f in findings if not f.known and not f.entry.confirmed_on]
    if unconfirmed and campaign.runner.build.device is Device.EMULATED:
        on_gpu = replace(setup, target=replace(setup.target, device=Device.CUDA)).arguments()
        replay = console.command("replay", corpus.folder, "--record", *on_gpu)
        yield f"Seen on the emulator alone: {len(unconfirmed)} new. To confirm on a GPU: {replay}"


def _without_length(words: list[str]) -> list[str]:
    """The command line without the options that say how long it runs and which programs."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("time", "programs", "seed", "shard"):
        parser.add_argument(f"--{name}")
    return parser.parse_known_args(words)[1]

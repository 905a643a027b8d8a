"""`run`: a campaign."""

import argparse
import threading
import time
from dataclasses import replace

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.findings import Finding
from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.search.steering import Plan
from oracles.process import Cancelled

_DEFAULT_SECONDS = 180.0


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "time", "programs", *options.PROGRAM_OPTIONS, "shard")
    options.add(parser, "no-minimize", "fail-on", "corpus", "json", *options.TARGET_OPTIONS)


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
        what = {
            "found": f"({'known' if finding.known else 'new'}) {finding.judgement.title}",
            "minimized": f"{finding.judgement.case.lines} lines",
        }.get(event)
        progress.say(
            f"[{time.monotonic() - started:4.0f}s] {finding.id} {event} {console.one_line(what)}"
        )

    print("Starting the target's torch...")
    try:
        runner = _start(args, cancel, deadline)
    except Cancelled:
        console.warn("stopped before torch had started, so no program ran")
        empty = {"programs": 0, "invalid": 0, "seconds": time.monotonic() - started, "findings": []}
        console.write_json(args.json, empty)
        return 0
    with runner:
        print(_heading(runner, plan, seconds, args.device))
        campaign = Campaign(
            runner,
            corpus,
            plan,
            started=started,
            deadline=deadline,
            minimize=not args.no_minimize,
            gate=args.fail_on,
            announce=announce,
        )
        for problem in corpus.problems:
            console.warn(problem)
        campaign.run(lambda c: progress.status(c.seconds, _status(c)))
        console.write_json(args.json, campaign.to_json())
        progress.say(_summary(campaign, corpus, args))
    gated = [f for f in campaign.findings if args.fail_on and f.meets(args.fail_on)]
    for finding in gated:
        print(f"--fail-on {args.fail_on}: {finding.id} {console.one_line(finding.judgement.title)}")
    return 1 if gated else 0


def _wind_down(seconds: float) -> float:
    """The time kept for ending the workers and saving hits. A longer campaign has more to save."""
    return min(seconds / 15, 4 + seconds / 100, 30)


def _start(args: argparse.Namespace, cancel: threading.Event, deadline: float) -> Runner:
    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), cancel.set)
    timer.start()
    try:
        return Runner(replace(options.setup_from(args), coverage=True), cancel)
    finally:
        timer.cancel()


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
        f"{console.plural(len(campaign.ledger.findings), 'finding')}"
    )


def _summary(campaign: Campaign, corpus: Corpus, args: argparse.Namespace) -> str:
    tally, findings = campaign.tally, campaign.findings
    apart = {
        "skipped": tally.verdicts["skipped"],
        "never compiled": tally.counts["uncompiled"],
        "with an intended difference": tally.counts["intended"],
        "failing and left unexamined": campaign.triage.unexamined,
    }
    notes = ", ".join(f"{count:,} {what}" for what, count in apart.items() if count)
    lines = [_status(campaign) + (f" ({notes})" if notes else "")]
    if tally.first_invalid:
        lines.append(
            f"In the first invalid one, {console.one_line(tally.first_invalid['message'])}"
        )
    if not findings:
        return "\n".join([*lines, f"Next, a longer run: {console.command('--time', '30m')}"])
    lines += ["", console.findings_table(map(Finding.to_json, findings)), ""]
    where = ["--corpus", corpus.folder] if args.corpus else []
    lines.append(
        f"Saved in {corpus.folder}. Next: {console.command('show', findings[0].id, *where)}"
    )
    if known_as := next(filter(None, (finding.known_as for finding in findings)), None):
        lines.append(f"For the cause of a bundled bug: {console.command('show', known_as)}")
    if unfinished := sum(not finding.is_minimized for finding in findings):
        rest = console.command("minimize", corpus.folder, *campaign.runner.setup.arguments())
        lines.append(f"To minimize the remaining {unfinished}: {rest}")
    return "\n".join(lines)

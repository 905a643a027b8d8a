"""The plugin's working side: the test items, and the warm target that runs them."""

import argparse
import contextlib
import functools
import json
import math
import re
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from corpus import Corpus, Entry
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.tally import digest
from fuzz.cli import options
from fuzz.kernels import results
from fuzz.kernels.hunt import Budget, hunt
from fuzz.kernels.subject import Subject, subjects_of
from fuzz.pytest_plugin.order import Order, Packed
from fuzz.reports import console, stored
from fuzz.runner import Runner
from fuzz.triage.replay import Status, replay_entry
from fuzz.values.finding import Finding
from oracles.aim import Aim
from oracles.target import SetupError
from oracles.verdict import Outcome, Verdict

NODE_PREFIX = "compile-fuzz::"

News = dict[str, Any]
"""What a test report carries back to the controller."""


class FuzzItem(pytest.Item):
    """One program of a campaign, one entry of a corpus, or one operation of a plugin."""

    def __init__(self, *, work: Callable[[News], None], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.news: News = {}
        self._work = work

    def runtest(self) -> None:
        self._work(self.news)

    def reportinfo(self) -> tuple[str, int, str]:
        return "compile-fuzz", 0, self.name


class ItemSource:
    """Collects the items of an order, and runs those that this process is given."""

    def __init__(self, config: pytest.Config, order: Order) -> None:
        self._config, self._order = config, order
        self._args = argparse.Namespace(**order.options)
        self._plan = options.plan_from(self._args)
        self._deadline = time.monotonic() + (self._args.time or float("inf"))
        self._stack = contextlib.ExitStack()
        self._failure = ""

    def pytest_ignore_collect(self) -> bool | None:
        """The folder's own tests run too only if they were named."""
        return self._config.args_source is not pytest.Config.ArgsSource.ARGS or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        work = {}
        for index in self._plan.indices() if self._args.programs else ():
            name = f"program[{self._plan.seed}-{index}]"
            work[name] = functools.partial(self._run_program, index)
        for packed in self._order.replayed:
            name = f"replay[{Entry.loads(packed['entry']).id}]"
            work[name + "+" * sum(other.startswith(name) for other in work)] = functools.partial(
                self._replay, packed
            )
        for name, subject, is_brief in self._subjects():
            work[name] = functools.partial(self._judge_kernel, subject, is_brief)
        for name, job in work.items():
            items.append(
                FuzzItem.from_parent(session, name=name, nodeid=NODE_PREFIX + name, work=job)
            )
            session.ihook.pytest_itemcollected(item=items[-1])
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter._numcollected += len(work)

    def _subjects(self) -> list[tuple[str, Subject, bool]]:
        """This shard's operations. Those of a campaign's plugins are judged only briefly."""
        listed = [
            (s, False) for path, text in self._order.kernels for s in subjects_of(text, Path(path))
        ]
        listed += [
            (s, True) for s in results.with_references(self._plan.plugins) if self._args.programs
        ]
        named = [(f"kernel[{n}-{s.name}]", s, is_brief) for n, (s, is_brief) in enumerate(listed)]
        shard, shards = self._plan.shard
        return named[shard - 1 :: shards]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, FuzzItem) and call.when == "call":
            vars(report)["fuzz_news"] = json.dumps(item.news)
        return report

    def pytest_unconfigure(self) -> None:
        self._stack.close()

    @functools.cached_property
    def _folder(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="compile-fuzz-")))

    @functools.cached_property
    def _runner(self) -> Runner:
        """Started by the first test. If that fails, so does every test, at once."""
        args = argparse.Namespace(**vars(self._args), patch=[])
        args.python, args.jobs = args.python or sys.executable, args.jobs or 1
        for number, (path, text) in enumerate(self._order.patches):
            args.patch.append(self._folder.resolve() / f"patch-{number}" / Path(path).name)
            args.aim = [aim.replace(path, str(args.patch[-1])) for aim in args.aim]
            args.patch[-1].parent.mkdir(exist_ok=True)
            args.patch[-1].write_bytes(text.encode(errors="surrogateescape"))
        worker = getattr(self._config, "workerinput", {}).get("workerid", "0")
        gpu = int(re.sub(r"\D", "", worker) or 0)
        if not self._failure:
            try:
                return self._stack.enter_context(
                    Runner(replace(options.campaign_setup_from(args), first_gpu=gpu))
                )
            except SetupError as error:
                self._failure = str(error)
        pytest.fail(self._failure, pytrace=False)

    @functools.cached_property
    def _campaign(self) -> Campaign:
        """It has no deadline: a program that has started is examined to the end."""
        corpus = Corpus(self._folder / "known")
        for packed in self._order.known:
            corpus.add(Entry.loads(packed["entry"]), packed["files"])
        minimize = not self._args.no_minimize
        return Campaign(self._runner, corpus, self._plan, minimize=minimize)

    def _run_program(self, index: int, news: News) -> None:
        if time.monotonic() > self._deadline:
            pytest.skip("--fuzz-time is used up")
        campaign = self._campaign
        before, campaign.screener.outcomes = campaign.tally.screened.copy(), []
        trial, findings = campaign.run_one(index, minimize_until=self._deadline)
        outcome = trial.outcome
        news["screened"] = campaign.tally.screened - before
        news["screens_given_up"] = campaign.screener.shares.unable
        news["screen_outcomes"] = list(map(_brief, campaign.screener.outcomes))
        news["outcome"] = _brief(outcome)
        if (aim := self._runner.aim) and campaign.tally.programs == 1:
            news["aim"] = Aim(aim.points, aim.enclosing, at_start=aim.at_start).to_json()
        news["program"] = {
            "index": index,
            "digest": digest(trial.case.source),
            "verdict": outcome.verdict.value,
            "coverage": len(campaign.tally.reached),
            "campaign": campaign.pipeline.findings.campaign,
            "torch": self._runner.build.torch,
            "device": self._runner.build.device.value,
        }
        if outcome.verdict in (Verdict.INVALID, Verdict.SKIPPED) and not findings:
            pytest.skip(f"{outcome.verdict.value}: {outcome.message}")
        news["findings"] = list(map(self._packed, findings))
        for finding in findings:
            if finding.meets(self._args.fail_on or "new"):
                pytest.fail(console.printable(self._explain(finding, index)), pytrace=False)
        if findings:
            pytest.xfail(f"{findings[0].id}: {console.one_line(findings[0].judgement.title)}")

    def _judge_kernel(self, subject: Subject, is_brief: bool, news: News) -> None:
        """`--fuzz-time` is for each operation."""
        runner, seed, strict = self._runner, self._plan.seed, self._args.strict_overflow
        whole = Budget.of(self._args.time, time.monotonic())
        (record,) = hunt(
            runner, [subject], seed, results.brief_budget(math.inf) if is_brief else whole
        )
        corpus = Corpus(self._folder / "kernels")
        findings = [results.saved(runner, corpus, fault, seed) for fault in record.faults(strict)]
        caveats = [f"    {console.one_line(said, 400)}" for said in results.caveats(record, strict)]
        news["operation"], news["findings"] = record.to_json(), list(map(self._packed, findings))
        news["lines"] = [] if findings or is_brief else [results.passed(record), *caveats]
        where = self._config.getoption("fuzz_corpus") or options.DEFAULT_CORPUS
        said = [
            f"{results.described(finding)}\nFor a script: "
            + console.command("show", Path(where, finding.id), "--format", "script")
            for finding in findings
        ]
        if said or record.doubt:
            pytest.fail("\n".join(said) or console.printable(record.doubt or ""), pytrace=False)

    def _packed(self, finding: Finding) -> News:
        options = finding.entry.options | {"arguments": self._arguments()}
        return {
            "finding": finding.to_json(),
            "entry": replace(finding.entry, options=options).dumps(),
            "files": stored.files_of_finding(self._runner, finding),
        }

    def _arguments(self) -> list[str]:
        """The target's options as the user gave them. This process has copies of the patches."""
        setup, patches = self._runner.setup, self._config.getoption("fuzz_patch") or ()
        target = replace(setup.target, patches=tuple(map(Path, patches)))
        return replace(setup, target=target).arguments()

    def _explain(self, finding: Finding, index: int) -> str:
        judgement, args = finding.judgement, self._args
        corpus = self._config.getoption("fuzz_corpus") or options.DEFAULT_CORPUS
        check = console.command("check", Path(corpus, finding.id, "case.py"), *self._arguments())
        return (
            f"{judgement.title}\n"
            f"Finding {finding.id}, from program {index} of seed {args.seed}.\n\n"
            f"{judgement.case.source}\n{judgement.outcome.detail.strip()}\n\n"
            f"To reproduce: {check}"
        )

    def _replay(self, packed: Packed, news: News) -> None:
        corpus, entry = Corpus(self._folder / "replayed"), Entry.loads(packed["entry"])
        corpus.add(entry, packed["files"], replaces=True)
        replay = replay_entry(self._runner, corpus, entry)
        news["outcome"] = _brief(replay.judgement.outcome)
        news["result"] = replay.to_json() | {"path": packed["path"]}
        said = console.one_line(f"{replay.status.value}: {replay.judgement.title or 'passes'}")
        if replay.is_worse or replay.judgement.verdict is Verdict.INVALID:
            check = console.command("check", packed["path"], *self._arguments())
            source = packed["files"]["case.py"]
            text = f"{said}\nCompared with {replay.basis}.\n\n{source}\nTo reproduce: {check}"
            pytest.fail(console.printable(text), pytrace=False)
        if replay.status is Status.NOT_RUN:
            pytest.skip(said)
        if replay.judgement.verdict is not Verdict.PASS:
            pytest.xfail(said)


def _brief(outcome: Outcome) -> dict[str, Any]:
    """What the controller needs of an outcome to count it."""
    return replace(outcome, detail="", reached=()).to_json()
